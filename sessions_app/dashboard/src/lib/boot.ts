/** What views.py hands over in the page. The share page has no user. */
interface Boot {
  base: string;
  username?: string;
  isStaff?: boolean;
  csrfCookie?: string;
}

export const boot: Boot = JSON.parse(document.getElementById("boot")?.textContent ?? "");

/** The server may be mounted under a prefix, which the paths of the API leave out. */
export function serverPath(path: string): string {
  return boot.base + path.replace(/^\/+/, "");
}

export function serverUrl(path: string): string {
  return new URL(serverPath(path), location.href).href;
}
