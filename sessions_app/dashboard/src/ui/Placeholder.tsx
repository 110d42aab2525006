import type { ComponentChildren } from "preact";
import { t } from "../lib/i18n";
import { Icon, type IconName } from "./Icon";

interface PlaceholderProps {
  icon: IconName;
  title: string;
  text?: string;
  children?: ComponentChildren;
}

/** What stands where there is nothing to show. */
export function Placeholder({ icon, title, text, children }: PlaceholderProps) {
  return (
    <div class="placeholder">
      <span class="placeholder-icon">
        <Icon name={icon} />
      </span>
      <h2>{title}</h2>
      {text && <p>{text}</p>}
      {children}
    </div>
  );
}

export function Skeleton() {
  return (
    <div class="skeleton" role="progressbar" aria-label={t("Loading")}>
      <i />
      <i />
      <i />
      <i />
    </div>
  );
}
