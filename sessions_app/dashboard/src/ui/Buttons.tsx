import type { ButtonHTMLAttributes } from "preact";
import { useEffect, useState } from "preact/hooks";
import { copyText } from "../lib/browser";
import { t } from "../lib/i18n";
import { Icon, type IconName } from "./Icon";
import { attempt } from "./Toasts";

interface IconButtonProps extends ButtonHTMLAttributes<HTMLButtonElement> {
  icon: IconName;
  label: string;
  class?: string;
}

export function IconButton({ icon, label, class: extraClass = "", ...props }: IconButtonProps) {
  return (
    <button type="button" class={`icon-button ${extraClass}`} aria-label={label} title={label} {...props}>
      <Icon name={icon} />
    </button>
  );
}

interface ButtonProps extends Omit<ButtonHTMLAttributes<HTMLButtonElement>, "onClick"> {
  icon?: IconName;
  /** Classes of base.css, such as "primary small". */
  look?: string;
  /** While a returned promise is pending, further clicks do nothing. */
  onClick?: () => unknown;
}

export function Button({ icon, look = "", onClick, children, ...props }: ButtonProps) {
  const [isBusy, setBusy] = useState(false);
  const run = async () => {
    if (isBusy || !onClick) return;
    setBusy(true);
    await attempt(onClick);
    setBusy(false);
  };
  return (
    <button type="button" class={`button ${look}`} aria-busy={isBusy} onClick={run} {...props}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function CopyButton({ text, label = t("Copy") }: { text: string; label?: string }) {
  const [isCopied, setCopied] = useState(false);
  useEffect(() => {
    if (!isCopied) return;
    const timer = setTimeout(() => setCopied(false), 1500);
    return () => clearTimeout(timer);
  }, [isCopied]);
  const copy = async () => setCopied(await attempt(() => copyText(text)));
  return (
    <IconButton icon={isCopied ? "check" : "copy"} label={isCopied ? t("Copied") : label} onClick={copy} />
  );
}
