import { t } from "../lib/i18n";
import type { Link } from "../net/link";
import { Button } from "./Buttons";
import { Icon } from "./Icon";

/** Says so whenever what the page shows may be out of date. */
export function LinkNotice({ link }: { link: Link }) {
  return (
    <div class="link-notice" role="status">
      {link.status.value === "reconnecting" && (
        <>
          <Icon name="spinner" />
          <span>{t("Reconnecting… What you see may be out of date.")}</span>
          <Button look="small" onClick={() => link.retryNow()}>
            {t("Try now")}
          </Button>
        </>
      )}
    </div>
  );
}
