import { formatCost, formatCount } from "../lib/format";
import { t } from "../lib/i18n";
import { dotted } from "../lib/lists";
import { Button } from "../ui/Buttons";
import { closeDialog, Dialog, openDialog } from "../ui/Dialog";
import type { TokenUsage } from "../wire";

interface UsageProps {
  usage: TokenUsage;
  onCompact?(): Promise<unknown>;
}

const NEARLY_FULL = 80;

/** How full the context is, and what the session has cost. */
export function Usage({ usage, onCompact }: UsageProps) {
  const { contextTokens, contextWindow, costUsd, totalTokens } = usage;
  if (!contextTokens && !totalTokens && !onCompact) return null;
  const percent = contextWindow
    ? Math.min(100, Math.round((100 * contextTokens) / contextWindow))
    : undefined;
  const summary = dotted(
    percent === undefined ? contextTokens > 0 && formatCount(contextTokens) : `${percent}%`,
    costUsd > 0 && formatCost(costUsd),
  );
  return (
    <button
      type="button"
      class={`chip usage ${(percent ?? 0) >= NEARLY_FULL ? "warning" : ""}`}
      title={t("Usage")}
      aria-label={dotted(t("Usage"), summary)}
      onClick={() => openDialog(<UsageDialog usage={usage} onCompact={onCompact} />)}
    >
      <svg class="icon gauge" viewBox="0 0 16 16" aria-hidden="true">
        <circle cx="8" cy="8" r="6" />
        <circle cx="8" cy="8" r="6" pathLength="100" stroke-dasharray={`${percent ?? 0} 100`} />
      </svg>
      <span class="wide-only tabular">{summary}</span>
    </button>
  );
}

function UsageDialog({ usage, onCompact }: UsageProps) {
  const { contextTokens, contextWindow, outputTokens, cacheReadTokens, costUsd } = usage;
  const facts = [
    [
      t("Context"),
      [contextTokens, contextWindow]
        .flatMap((count) => (count === undefined ? [] : formatCount(count)))
        .join(" / "),
    ],
    [t("Read from the cache"), cacheReadTokens && formatCount(cacheReadTokens)],
    [t("Output tokens"), formatCount(outputTokens)],
    [t("Cost"), costUsd > 0 && formatCost(costUsd)],
  ];
  return (
    <Dialog title={t("Usage")} class="narrow">
      <dl class="pairs">
        {facts
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd class="tabular">{value}</dd>
            </div>
          ))}
      </dl>
      {onCompact && (
        <Button icon="compact" onClick={() => onCompact().then(closeDialog)}>
          {t("Compact the conversation")}
        </Button>
      )}
    </Dialog>
  );
}
