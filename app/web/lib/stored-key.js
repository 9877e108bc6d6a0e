// The caller's key, kept for this tab or, if asked, for this browser.

// Services under different prefixes of one host share their storage.
const ITEM = `tellwhy-key:${new URL("../..", import.meta.url).pathname}`;

export function storedKey() {
  return sessionStorage.getItem(ITEM) ?? localStorage.getItem(ITEM);
}

export function storeKey(key, { remember }) {
  forgetKey();
  (remember ? localStorage : sessionStorage).setItem(ITEM, key);
}

export function forgetKey() {
  sessionStorage.removeItem(ITEM);
  localStorage.removeItem(ITEM);
}
