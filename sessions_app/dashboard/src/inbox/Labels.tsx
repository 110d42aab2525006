import { type Label, labelOf, workspace } from "../stores/workspaces";

export function Swatch({ label }: { label: Label }) {
  // Labels with no colour of their own lie a golden angle apart, so that neighbours never look alike.
  const index = workspace.value?.labels.findIndex(({ id }) => id === label.id) ?? 0;
  const hue = 250 + index * 137.5;
  return <span class="swatch" style={{ backgroundColor: label.color || `oklch(0.68 0.13 ${hue})` }} />;
}

export function Labels({ entries }: { entries: string[] }) {
  return (
    <>
      {entries.map(labelOf).map((label) => (
        <span key={label.name} class="tag">
          <Swatch label={label} />
          {label.name}
        </span>
      ))}
    </>
  );
}
