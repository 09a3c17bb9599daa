// Talking to the daemon.

const token = new URLSearchParams(location.search).get("token");
const headers = token ? { Authorization: `Bearer ${token}` } : {};
const RETRY_MS = 1000;
// The daemon sends its figures every second, so this long a silence means that the network has gone.
const SILENCE_MS = 5000;

async function request(path, options = {}) {
  const response = await fetch(path, { ...options, headers: { ...headers, ...options.headers } });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { refused: true });
  return response;
}

export const get = (path, query) => request(`${path}?${new URLSearchParams(query)}`);

/** The answer's values, or undefined if it is still at work. */
export async function send(object, message, ...args) {
  const body = JSON.stringify([object, message, ...args]);
  const response = await request("send", { method: "POST", body, headers: { "Content-Type": "application/json" } });
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return answer.values;
}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Follows the news for ever. A hidden page hangs up, so that it costs the daemon nothing. */
export async function listen(onNews, onLoss) {
  let call;
  document.addEventListener("visibilitychange", () => document.hidden && call?.abort());
  for (;;) {
    while (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    let reason = "no connection; trying again";
    try {
      await read(call = new AbortController(), onNews);
    } catch (error) {
      if (error.refused) reason = error.message;
    }
    call.abort();
    if (!document.hidden) {
      onLoss(reason);
      await sleep(RETRY_MS);
    }
  }
}

async function read(call, onNews) {
  let silence, rest = "";
  const expectMore = () => {
    clearTimeout(silence);
    silence = setTimeout(() => call.abort(), SILENCE_MS);
  };
  expectMore();
  const response = await request("news", { signal: call.signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let part; !(part = await reader.read()).done;) {
    expectMore();
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      try {
        onNews(JSON.parse(line));
      } catch (error) {
        reportError(error);
      }
    }
  }
}

/** Runs `work` one at a time, and once more if it was asked for meanwhile.
 *  `rest(ms)` is the pause after work that took that long. An `urgent` call cuts it short. */
export function serially(work, rest = () => 0) {
  let running = false, wanted = false, hurry = false, wake;
  return async ({ urgent = false } = {}) => {
    wanted = true;
    if (urgent) { hurry = true; wake?.(); }
    if (running) return;
    running = true;
    while (wanted) {
      wanted = hurry = false;
      const began = performance.now();
      await work().catch(reportError);
      if (!hurry) await new Promise((resolve) => setTimeout(wake = resolve, rest(performance.now() - began)));
    }
    running = false;
  };
}

/** For views of a set that is being recorded: the daemon spends a twentieth of its time on them at most. */
export const sparingly = (work) => serially(work, (ms) => Math.max(300, 20 * ms));
