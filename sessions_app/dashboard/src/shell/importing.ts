// Sends transcripts to the server. A year's folder is far more than one request may hold.
import { t } from "../lib/i18n";
import { type Refusal, upload } from "../net/http";
import { MAX_FRAME_BYTES, MIB } from "../wire";

export interface Report {
  sessions: { id: string; name: string; added: number }[];
  skipped: { file: string; line?: number; reason: string }[];
  /** How many more were skipped than are listed. */
  moreSkipped?: number;
}

const BATCH_FILES = 1000;
// Small enough for the progress to move. One session may take up a whole request.
const BATCH_BYTES = 8 * MIB;
const SESSION_BYTES = MAX_FRAME_BYTES - MIB;
// What Claude Code and Craft keep beside a transcript.
const COMPANION = /\/(subagents|tool-results|attachments)\/.*/;

const pathOf = (file: File) => file.webkitRelativePath || file.name;
const sizeOf = (files: File[]) => files.reduce((sum, { size }) => sum + size, 0);

/** Of a folder, only what may belong to a transcript leaves this machine. */
export function transcriptsAmong(files: Iterable<File>): File[] {
  return [...files].filter(
    ({ webkitRelativePath: path }) => !path || /\.jsonl?$/i.test(path) || COMPANION.test(path),
  );
}

/** The files of one session stay together. */
function inBatches(files: File[]): File[][] {
  const sessions = new Map<string, File[]>();
  for (const file of files) {
    const key = pathOf(file)
      .replace(COMPANION, "")
      .replace(/(\/session)?\.jsonl$/i, "");
    if (!sessions.get(key)?.push(file)) sessions.set(key, [file]);
  }
  const batches: File[][] = [];
  for (const session of sessions.values()) {
    const last = batches.at(-1);
    const fits =
      last && last.length + session.length <= BATCH_FILES && sizeOf(last) + sizeOf(session) <= BATCH_BYTES;
    if (fits) last.push(...session);
    else batches.push(session);
  }
  return batches;
}

function skippedAll(files: File[], reason: string): Report {
  const transcripts = files.map(pathOf).filter((path) => !COMPANION.test(path));
  return { sessions: [], skipped: transcripts.map((file) => ({ file, reason })) };
}

/** A request that fails is reported as skipped, and the others go on. */
export async function importFiles(
  files: File[],
  workspaceId: string,
  onProgress: (fraction: number) => void,
): Promise<Report> {
  const reports: Report[] = [];
  const total = sizeOf(files) || 1;
  let sent = 0;
  for (const batch of inBatches(files)) {
    const size = sizeOf(batch);
    const form = new FormData();
    form.set("workspaceId", workspaceId);
    for (const file of batch) {
      form.append("files", file);
      form.append("paths", pathOf(file));
    }
    reports.push(
      size > SESSION_BYTES
        ? skippedAll(batch, t("Too large to upload. Use “craft import” on the server."))
        : await upload<Report>("api/imports/", form, (fraction) =>
            onProgress((sent + fraction * size) / total),
          ).catch(({ message }: Refusal) => skippedAll(batch, message)),
    );
    sent += size;
  }
  return {
    sessions: reports.flatMap(({ sessions }) => sessions),
    skipped: reports.flatMap(({ skipped }) => skipped),
    moreSkipped: reports.reduce((sum, { moreSkipped = 0 }) => sum + moreSkipped, 0),
  };
}
