import { type Label, labelOf } from "../stores/workspaces";

export function Swatch({ label }: { label: Label }) {
  // A label with no colour of its own always gets the same one.
  const hue = [...label.id].reduce((sum, character) => (sum * 31 + character.charCodeAt(0)) % 360, 0);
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
