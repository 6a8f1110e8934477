import { Store } from "../store";

const KEY = "waybill.token";

/** Takes the token out of a sign-in link. A fragment reaches no server and no log. */
function takeFromLink(): string | null {
  const found = /^#token=(.+)$/.exec(location.hash)?.[1];
  if (!found) return null;
  history.replaceState(null, "", location.pathname + location.search);
  return new URLSearchParams(`token=${found.replaceAll("+", "%2B")}`).get("token");
}

export const token = new Store(localStorage.getItem(KEY));
/** Whether the last sign-out was the server's doing. */
export const refused = new Store(false);

export function signIn(secret: string) {
  // No header can carry anything else, so no server can know it.
  if (!/^[!-~]+$/.test(secret)) return signOut("refused");
  localStorage.setItem(KEY, secret);
  refused.set(false);
  token.set(secret);
}

export function signOut(why: "asked" | "refused") {
  localStorage.removeItem(KEY);
  refused.set(why === "refused");
  token.set(null);
}

function followLink() {
  const secret = takeFromLink();
  if (secret) signIn(secret);
}

followLink();
addEventListener("hashchange", followLink);
