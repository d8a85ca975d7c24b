/**
 * Carries frames between a socket and its session, in order.
 *
 * While a reply waits for the client to read, nothing more is read or answered. A connection thus holds at most one
 * reply, and the requests that had already left the network's buffers.
 */
import type { Logger } from "pino";
import type { WebSocket } from "ws";
import type { Frame } from "../protocol/codec.ts";
import type { Session } from "./session.ts";

export function attend(socket: WebSocket, session: Session, logger: Logger): void {
  const waiting: Frame[] = [];
  let unsent = 0;

  const answerWaiting = (): void => {
    while (!socket.isPaused && socket.readyState === socket.OPEN) {
      const frame = waiting.shift();
      if (frame === undefined) return;
      unsent++;
      socket.send(session.answer(frame), afterSend);
      if (socket.bufferedAmount > 0) socket.pause();
    }
  };

  const afterSend = (error?: Error | null): void => {
    if (error) socket.terminate();
    if (--unsent > 0 || !socket.isPaused) return;
    socket.resume();
    answerWaiting();
  };

  socket.on("message", (data: Buffer, isBinary) => {
    if (socket.readyState !== socket.OPEN) return;
    waiting.push(isBinary ? data : data.toString());
    answerWaiting();
  });
  // A frame that breaks WebSocket's own rules. ws closes the socket, and without a listener would end the process.
  socket.on("error", (error) => logger.warn(`closing the connection: ${error.message}`));
  socket.on("close", (code) => {
    session.end();
    logger.debug({ code }, "disconnected");
  });
  logger.debug("connected");
}
