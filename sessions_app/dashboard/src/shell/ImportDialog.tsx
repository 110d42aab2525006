import { useState } from "preact/hooks";
import { plural, t } from "../lib/i18n";
import { upload } from "../net/http";
import { linkTo, sessionHref } from "../stores/router";
import { workspaceId } from "../stores/workspaces";
import { closeDialog, Dialog, openDialog } from "../ui/Dialog";
import { Icon } from "../ui/Icon";
import { attempt } from "../ui/Toasts";

interface Report {
  sessions: { id: string; name: string; added: number }[];
  skipped: { file: string; line?: number; reason: string }[];
}

export function openImportDialog(): void {
  openDialog(<ImportDialog />);
}

function ImportDialog() {
  const [progress, setProgress] = useState<number>();
  const [report, setReport] = useState<Report>();

  const send = async (input: HTMLInputElement) => {
    const chosen = [...(input.files ?? [])];
    // Of a folder, only what may be a transcript leaves this machine.
    const files = chosen.filter(
      ({ name, webkitRelativePath }) => !webkitRelativePath || /\.jsonl?$/i.test(name),
    );
    input.value = "";
    if (!files.length) throw new Error(t("This folder has no .json or .jsonl file."));
    const form = new FormData();
    form.set("workspaceId", workspaceId.value ?? "");
    for (const file of files) {
      form.append("files", file);
      form.append("paths", file.webkitRelativePath || file.name);
    }
    setReport(undefined);
    setProgress(0);
    setReport(await upload<Report>("api/imports/", form, setProgress).finally(() => setProgress(undefined)));
  };
  const picker = (label: string, kind: { multiple: true } | { webkitdirectory: true }) => (
    <label class="button file-picker">
      <Icon name={"multiple" in kind ? "file" : "folder"} />
      {label}
      <input
        type="file"
        class="visually-hidden"
        onChange={({ currentTarget }) => attempt(() => send(currentTarget))}
        {...kind}
      />
    </label>
  );

  return (
    <Dialog title={t("Import transcripts")} class="wide">
      <p class="soft">
        {t(
          "Claude Code, Pi, Craft Agents, Anthropic Messages and this server's exports are recognised. Importing again adds only what is new.",
        )}
      </p>
      {progress === undefined ? (
        <div class="card-actions">
          {picker(t("Choose files"), { multiple: true })}
          {picker(t("Choose a folder"), { webkitdirectory: true })}
        </div>
      ) : (
        <label class="field">
          {progress < 1 ? t("Uploading…") : t("Importing…")}
          <progress key={progress < 1} value={progress < 1 ? progress : undefined} />
        </label>
      )}
      {report && <Summary report={report} />}
    </Dialog>
  );
}

function Summary({ report: { sessions, skipped } }: { report: Report }) {
  return (
    <div class="stack" role="status">
      <h3>{plural(sessions.length, "1 session imported", "{n} sessions imported")}</h3>
      <ul class="report">
        {sessions.map(({ id, name, added }) => (
          <li key={id}>
            <a class="ellipsis" {...linkTo(sessionHref(id))} onClickCapture={closeDialog}>
              {name || t("New session")}
            </a>
            <small>{plural(added, "1 new message", "{n} new messages")}</small>
          </li>
        ))}
      </ul>
      {skipped.length > 0 && <h3>{t("{n} skipped", { n: skipped.length })}</h3>}
      <ul class="report">
        {skipped.map(({ file, line, reason }) => (
          <li>
            <code>{line ? `${file}:${line}` : file}</code>
            <small>{reason}</small>
          </li>
        ))}
      </ul>
    </div>
  );
}
