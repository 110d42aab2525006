// Loaded when the first code shows.
import { common, createLowlight } from "lowlight";
import { type ComponentChild, h } from "preact";

const lowlight = createLowlight(common);
type Node = ReturnType<typeof lowlight.highlight>["children"][number];

export function highlight(code: string, language: string): ComponentChild {
  return lowlight.registered(language) ? lowlight.highlight(language, code).children.map(toElement) : code;
}

function toElement(node: Node): ComponentChild {
  if (node.type === "text") return node.value;
  if (node.type !== "element") return null;
  return h("span", { class: [node.properties.className].flat().join(" ") }, node.children.map(toElement));
}
