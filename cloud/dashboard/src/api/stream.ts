import { request } from "./client";

const SILENCE_MS = 15_000; // The server speaks each second.
const LONGEST_RETRY_MS = 5000;

interface Listener {
  message: (event: string, data: string) => void;
  dropped: () => void;
}

/** Each server-sent event's fields, in batches as they arrive. EventSource cannot send a token. */
async function* batches(body: NonNullable<Response["body"]>) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let fields: Record<string, string> = {};
  let partial = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = piece.value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    const complete = [];
    for (const line of lines) {
      if (line) {
        const colon = line.indexOf(": ");
        fields[line.slice(0, colon)] = line.slice(colon + 2);
      } else {
        complete.push(fields);
        fields = {};
      }
    }
    yield complete;
  }
}

/** Follows the live stream until `stop`, and resumes it where it left off after each drop. */
export async function followStream(listener: Listener, stop: AbortSignal) {
  let lastId = "";
  let retryMs = 0;
  while (!stop.aborted) {
    const silence = new AbortController();
    let watchdog = setTimeout(() => silence.abort(), SILENCE_MS);
    try {
      const { body } = await request("stream", {
        headers: { "Last-Event-ID": lastId },
        signal: AbortSignal.any([stop, silence.signal]),
      });
      for await (const batch of body ? batches(body) : []) {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => silence.abort(), SILENCE_MS);
        for (const { event = "", id = "", data = "" } of batch) {
          listener.message(event, data);
          [lastId, retryMs] = [id, 0];
        }
      }
    } catch {
      // Every way of ending leads to another try.
    }
    clearTimeout(watchdog);
    if (stop.aborted) return;
    listener.dropped();
    retryMs = Math.min(2 * retryMs + 400, LONGEST_RETRY_MS);
    await new Promise((resolve) => setTimeout(resolve, retryMs * (0.5 + Math.random() / 2)));
  }
}
