import { useEffect, useMemo, useState } from "preact/hooks";
import { t } from "../lib/i18n";
import { get } from "../net/http";
import type { OpenCalls } from "../session/openCalls";
import { type Input, isRecord, partsOf } from "../tools/calls";
import { InputPreview } from "../tools/previews";
import { Button } from "../ui/Buttons";
import { LoadMore } from "../ui/LoadMore";
import type { Request } from "../wire";
import { RequestCard, type RequestProps, useReason } from "./RequestCard";

// These can make a command look like another: controls, direction marks and what has no width.
const INVISIBLE = /(?![\n\t]|\r\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

function unmasked<T>(value: T): T {
  const spell = (character: string) =>
    `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`;
  if (typeof value === "string") return value.replace(INVISIBLE, spell) as T;
  if (Array.isArray(value)) return value.map(unmasked) as T;
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, unmasked(item)])) as T;
}

/** The input to approve, which is the call's if the request has none. A large one is cut short until it loads. */
function useInput(request: Request, { calls, isComplete }: OpenCalls) {
  const card = request.input ? undefined : calls.findLast(({ requestId }) => requestId === request.requestId);
  const [whole, setWhole] = useState<Input>();
  const given = whole ?? request.input ?? card?.toolInput;
  const blob = whole ? undefined : (request.inputBlob ?? card?.inputBlob);
  const input = useMemo(() => {
    const { command } = request;
    const own = partsOf(given ?? {}).command;
    if (!command || command === own) return unmasked(given ?? {});
    return unmasked({
      ...given,
      [own === undefined && !given?.command ? "command" : t("Asks to run")]: command,
    });
  }, [given, request]);
  const isWhole = !blob && (given !== undefined || isComplete);
  return { input, isWhole, loadWhole: blob && (async () => setWhole(await get<Input>(blob.url))) };
}

export function Approval({ request, respond, open }: RequestProps & { open: OpenCalls }) {
  const { requestId, toolName = "", description, reason, impact, rule } = request;
  const { input, isWhole, loadWhole } = useInput(request, open);
  const answer = (allowed: boolean, more?: { alwaysAllow?: boolean; reason?: string }) =>
    respond?.({ type: "respondPermission", requestId, allowed, ...more });
  const [reasonField, deny] = useReason(t("Or say what to do instead"), (reason) =>
    answer(false, { reason }),
  );
  const isReady = useIsSettled() && isWhole;
  const actions = (
    <>
      <Button look="primary" disabled={!isReady} onClick={() => answer(true)}>
        {t("Allow")}
      </Button>
      {rule && (
        <Button disabled={!isReady} onClick={() => answer(true, { alwaysAllow: true })}>
          {t("Always allow")}
        </Button>
      )}
      <Button onClick={deny}>{t("Deny")}</Button>
      {reasonField}
    </>
  );
  const title = t("{tool} needs your approval", { tool: request.appName ?? toolName });
  return (
    <RequestCard request={request} respond={respond} icon="shield" title={title} actions={actions}>
      {[description, reason, impact].map((text) => text && <p class="verbatim soft">{unmasked(text)}</p>)}
      <InputPreview input={input} caption={description} />
      {loadWhole && <LoadMore label={t("Show all")} load={loadWhole} within=".viewport" />}
      {rule && (
        <p class="rule">
          {t("“Always” covers, in this session:")} <code>{unmasked(rule)}</code>
        </p>
      )}
    </RequestCard>
  );
}

const SETTLE_MS = 300;

/** A request that appears under the pointer must not take a click that was meant for the one before. */
function useIsSettled(): boolean {
  const [isSettled, setSettled] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(true), SETTLE_MS);
    return () => clearTimeout(timer);
  }, []);
  return isSettled;
}
