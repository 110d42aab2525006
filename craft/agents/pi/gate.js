// The extension that the runner loads into Pi. Pi asks nobody before it runs a tool, and its RPC mode
// names no entries as it writes them, so both travel over the channel that extensions have for dialogs.
import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

// The places that Pi's file tools may take a path to mean: they also try it with its spaces made plain.
function places(path, cwd) {
  const written = path.startsWith("file://") ? fileURLToPath(path) : path.replace(/^~(?=$|\/)/, homedir);
  return [...new Set([written, written.replace(/\p{Zs}/gu, " ")])].map((each) => resolve(cwd, each));
}

export default function (pi) {
  pi.on("tool_call", async ({ toolCallId, toolName, input }, ctx) => {
    const paths = typeof input.path === "string" ? places(input.path, ctx.cwd) : [];
    const call = JSON.stringify({ toolCallId, toolName, input, paths });
    const answer = await ctx.ui.input("craft:permission", call, { signal: ctx.signal });
    const { allowed, reason } = JSON.parse(answer ?? "{}");
    if (allowed !== true) return { block: true, reason: reason ?? "The user did not allow this." };
  });

  pi.on("turn_end", ({ messageEntryId }, ctx) => ctx.ui.setStatus("craft:anchor", messageEntryId));

  pi.registerCommand("craft-rewind", {
    description: "Go on from an earlier entry",
    async handler(entryId, ctx) {
      const { cancelled } = await ctx.navigateTree(entryId, { summarize: false });
      if (cancelled) return;
      // A session resumes from its last entry, so the move lasts only once one is written here.
      pi.appendEntry("craft:branch");
    },
  });
}
