import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { isComposing } from "../lib/browser";
import { formatMoment } from "../lib/format";
import { t } from "../lib/i18n";
import { dotted } from "../lib/lists";
import { canWrite } from "../stores/workspaces";
import { Icon, type IconName } from "../ui/Icon";
import { attempt } from "../ui/Toasts";
import type { Command, Request } from "../wire";

export interface RequestProps {
  request: Request;
  /** Absent if the session's agent is not this user's to drive. */
  respond?(body: Command): Promise<unknown>;
}

interface CardProps extends RequestProps {
  icon: IconName;
  title: string;
  actions: ComponentChildren;
  children: ComponentChildren;
}

export function RequestCard({ request, respond, icon, title, actions, children }: CardProps) {
  const facts = [
    request.parentToolUseId && t("From a sub-agent"),
    request.expiresAt && t("Expires at {time}", { time: formatMoment(request.expiresAt) }),
  ];
  const whyNot = canWrite.value
    ? "Only the agent's owner can answer."
    : "You can only read in this workspace.";
  return (
    <fieldset class="row card request" aria-label={title}>
      <div class="card-head">
        <Icon name={icon} />
        <h2>{title}</h2>
        <span class="muted">{dotted(...facts)}</span>
      </div>
      {children}
      <div class="card-actions">{respond ? actions : <p class="muted">{t(whyNot)}</p>}</div>
    </fieldset>
  );
}

/** The field in which a refusal can say what to do instead. Enter refuses. */
export function useReason(label: string, refuse: (reason: string | undefined) => unknown) {
  const [text, setText] = useState("");
  const submit = () => refuse(text.trim() || undefined);
  const field = (
    <input
      class="reason"
      aria-label={label}
      placeholder={label}
      value={text}
      onInput={(event) => setText(event.currentTarget.value)}
      onKeyDown={(event) => event.key === "Enter" && !isComposing(event) && text.trim() && attempt(submit)}
    />
  );
  return [field, submit] as const;
}
