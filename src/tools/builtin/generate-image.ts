// The generate_image tool. Its work is done in ../generate-image.ts.

import { oneLine } from "../../base/text.ts";
import { defineTool, failure } from "../tool.ts";

/** Says how to get the tool. */
export const IMAGES_NOT_SET_UP =
  'No image model is set up. Add one to the config, as in "image": {"provider": "openai", "model": "…"}.';

/** The tool that has the user's image model make or edit an image, and saves it. */
export const generateImage = defineTool({
  name: "generate_image",
  description: "Make or edit an image file. Costs money.",
  access: "write",
  bannedWith: "write_file",
  display: { subjectArgument: "path" },
  isAvailable: ({ settings }) => settings.image !== undefined,
  parameters: {
    prompt: { type: "string", min: 1, max: 32_000 },
    path: { type: "path", description: "A new .png, .jpg or .webp, or one of images" },
    images: { type: "paths", min: 0, max: 16, optional: true },
  },
  effect({ prompt, path, images = [] }, { settings }) {
    if (!settings.image) return failure(IMAGES_NOT_SET_UP);
    const sources = images.length > 0 ? ` from ${images.map(({ shown }) => shown).join(", ")}` : "";
    return { subject: `${path.shown}${sources}: ${oneLine(prompt, 200)}`, reads: images, writes: [path] };
  },
  run: async (args, context) => (await import("../generate-image.ts")).saveGeneratedImage(args, context),
});
