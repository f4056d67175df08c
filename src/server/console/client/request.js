// Requests to the server, with the token if it wants one.

import { askForToken, storedToken } from "./token.js";

/** How long to wait for an answer that should be quick. */
export const ANSWER_MS = 10_000;

/** A refusal or a lost connection. `retry` says that the same request may yet succeed. */
export class Failure extends Error {
  constructor({ message, help, span, retry = false }) {
    super(message);
    Object.assign(this, { help, span, retry });
  }
}

export const unreachable = () => new Failure({ message: "Cannot reach the server", retry: true });

/** The successful response. If a token is wanted, this waits until the user gives the right one. */
export async function request(path, { timeout, ...options } = {}) {
  for (;;) {
    const token = storedToken();
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const signal = timeout ? AbortSignal.timeout(timeout) : options.signal;
    const response = await fetch(path, { ...options, headers, signal, cache: "no-store" }).catch(
      () => Promise.reject(unreachable()),
    );
    if (response.ok) return response;
    if (response.status !== 401) throw await refusal(response);
    if (token === storedToken()) await askForToken();
  }
}

export async function getJson(path) {
  return (await request(path, { timeout: ANSWER_MS })).json();
}

async function refusal(response) {
  const body = await response.json().catch(() => null);
  return new Failure({
    message: `The server answered ${response.status} ${response.statusText}`,
    retry: response.status === 429 || response.status > 500,
    ...body?.error,
  });
}
