import { formatSize } from "../lib/format";
import { t } from "../lib/i18n";
import { MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS, type Upload } from "../wire";

/** Throws unless the files can go with one message. */
export function requireRoom(files: File[]): void {
  if (files.length > MAX_ATTACHMENTS)
    throw new Error(t("At most {n} files can be attached.", { n: MAX_ATTACHMENTS }));
  if (files.reduce((sum, { size }) => sum + size, 0) > MAX_ATTACHMENT_BYTES) {
    throw new Error(t("Attachments can have {size} in all.", { size: formatSize(MAX_ATTACHMENT_BYTES) }));
  }
}

export function toUpload(file: File): Promise<Upload> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(reader.error);
    reader.onload = () => {
      const base64 = String(reader.result).split(";base64,")[1] ?? "";
      resolve({ name: file.name, mimeType: file.type || "application/octet-stream", base64 });
    };
    reader.readAsDataURL(file);
  });
}
