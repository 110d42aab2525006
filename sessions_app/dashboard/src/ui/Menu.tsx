import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { t } from "../lib/i18n";
import { Icon, type IconName } from "./Icon";
import { attempt } from "./Toasts";

interface Action {
  label: string;
  icon?: IconName;
  /** A second line. */
  detail?: string;
  /** A value, at the right. */
  hint?: string;
  shortcut?: string;
  isChecked?: boolean;
  isDangerous?: boolean;
  run?(): unknown;
  /** Choosing it shows these in place of the menu. */
  items?: MenuItem[];
}

/** "-" is a line. What is falsy is left out. */
export type MenuItem = Action | "-" | false | undefined;

interface MenuProps {
  label: string;
  /** Called while the menu is open, so that it follows the signals that it reads. */
  items(): MenuItem[];
  class?: string;
  disabled?: boolean;
  children?: ComponentChildren;
}

const MARGIN = 8;
const GAP = 4;
const CHOICES = "button:not(.menu-back)";

/** A button that opens a menu. Without children it shows three dots. */
export function Menu({ label, items, class: buttonClass = "icon-button", disabled, children }: MenuProps) {
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const popover = useRef<HTMLDivElement>(null);
  const [isOpen, setOpen] = useState(false);
  const [submenu, setSubmenu] = useState<Action>();

  useLayoutEffect(() => {
    if (!isOpen || !button.current || !popover.current) return;
    place(popover.current, button.current.getBoundingClientRect());
    popover.current.querySelector<HTMLElement>(CHOICES)?.focus({ preventScroll: true });
  }, [isOpen, submenu]);

  const choose = (action: Action) => {
    if (action.items) return setSubmenu(action);
    popover.current?.hidePopover();
    button.current?.focus();
    attempt(() => action.run?.());
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const buttons = [...(popover.current?.querySelectorAll<HTMLElement>(CHOICES) ?? [])];
    const current = buttons.indexOf(document.activeElement as HTMLElement);
    const target = { ArrowDown: current + 1, ArrowUp: current - 1, Home: 0, End: -1 }[event.key];
    if (event.key === "Tab") popover.current?.hidePopover();
    if (event.key === "ArrowLeft") setSubmenu(undefined);
    if (event.key === "ArrowRight" && buttons[current]?.ariaHasPopup) buttons[current].click();
    if (target === undefined) return;
    event.preventDefault();
    buttons.at(target % buttons.length)?.focus();
  };

  const shown = isOpen ? (submenu?.items ?? items()) : [];
  return (
    <>
      <button
        ref={button}
        type="button"
        class={buttonClass}
        title={label}
        aria-label={label}
        aria-haspopup="menu"
        disabled={disabled}
        popovertarget={id}
      >
        {children ?? <Icon name="more" />}
      </button>
      <div
        ref={popover}
        id={id}
        class="menu"
        popover="auto"
        role="menu"
        aria-label={isOpen ? label : undefined}
        onKeyDown={onKeyDown}
        onToggle={({ newState }) => {
          setOpen(newState === "open");
          setSubmenu(undefined);
        }}
      >
        {submenu && (
          <button
            type="button"
            class="menu-back"
            role="menuitem"
            tabIndex={-1}
            onClick={() => setSubmenu(undefined)}
          >
            <Icon name="back" label={t("Back")} />
            {submenu.label}
          </button>
        )}
        {shown.map((item) => item && <Entry item={item} onChoose={choose} />)}
      </div>
    </>
  );
}

function Entry({ item, onChoose }: { item: Action | "-"; onChoose(action: Action): void }) {
  if (item === "-") return <hr />;
  const role =
    item.isChecked === undefined
      ? ({ role: "menuitem" } as const)
      : ({ role: "menuitemcheckbox", "aria-checked": item.isChecked } as const);
  return (
    <button
      type="button"
      tabIndex={-1}
      aria-haspopup={item.items && "menu"}
      data-dangerous={item.isDangerous}
      onClick={() => onChoose(item)}
      {...role}
    >
      {item.icon && <Icon name={item.icon} />}
      <span class="menu-label">
        {item.label}
        {item.detail && <small>{item.detail}</small>}
      </span>
      {item.hint && <span class="menu-hint">{item.hint}</span>}
      {item.shortcut && <kbd>{item.shortcut}</kbd>}
      {item.isChecked && <Icon name="check" />}
      {item.items && <Icon name="chevronRight" />}
    </button>
  );
}

/** Below the button if there is room, else on its roomier side; and always within the window. */
function place(menu: HTMLElement, anchor: DOMRect): void {
  const below = innerHeight - anchor.bottom - GAP - MARGIN;
  const above = anchor.top - GAP - MARGIN;
  const goesBelow = menu.scrollHeight <= below || below >= above;
  menu.style.maxHeight = `${goesBelow ? below : above}px`;
  const { offsetWidth: width, offsetHeight: height } = menu;
  const left = anchor.left + width + MARGIN <= innerWidth ? anchor.left : anchor.right - width;
  menu.style.left = `${Math.max(MARGIN, left)}px`;
  menu.style.top = `${goesBelow ? anchor.bottom + GAP : anchor.top - GAP - height}px`;
}
