// Reading tickets with the camera, in a browser that can find a QR code in a picture.

import { pause } from "./api.js";
import { button, h, show } from "./dom.js";

/** @typedef {new (options: {formats: string[]}) => {detect(source: HTMLVideoElement): Promise<{rawValue: string}[]>}} Detector */

const LOOK_EVERY_MS = 200;
/** A ticket that stays in view is one scan. It must be out of view for this long to count again. */
const OUT_OF_VIEW_MS = 3000;

/**
 * @param {(code: string) => void} onCode
 * @param {AbortSignal} signal Turns the camera off.
 */
export function camera(onCode, signal) {
  const { BarcodeDetector } = /** @type {{BarcodeDetector?: Detector}} */ (/** @type {unknown} */ (window));
  if (!isSecureContext) return h("p.note", {}, "The camera works only on a page that is served by HTTPS. Type the code, or use a scanner.");
  if (!BarcodeDetector) return h("p.note", {}, "This browser cannot read QR codes with its camera. Type the code, or use a scanner.");
  const video = /** @type {HTMLVideoElement} */ (h("video.desk-camera", { playsinline: true, hidden: true, "aria-label": "What the camera sees" }));
  const switches = h("div");
  let stream = /** @type {MediaStream | null} */ (null);
  video.muted = true;

  function draw(trouble = "") {
    video.hidden = !stream;
    show(switches, button(stream ? "Turn the camera off" : "Use the camera", stream ? () => stop() : start, "wide", { "data-key": "camera" }), h("p.alert", { role: "alert" }, trouble));
  }

  function stop(trouble = "") {
    stream?.getTracks().forEach((track) => track.stop());
    video.srcObject = stream = null;
    draw(trouble);
  }

  async function start() {
    try {
      video.srcObject = stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
      if (signal.aborted) return stop();
      stream.getTracks()[0].onended = () => stop("The camera has stopped. Turn it on again.");
      draw();
      await video.play();
      watch(stream).catch(() => stop("This device cannot read QR codes with its camera. Type the code, or use a scanner."));
    } catch (fault) {
      const isForbidden = /** @type {Error} */ (fault).name === "NotAllowedError";
      stop(isForbidden ? "This page may not use the camera. Allow it in the browser's settings, or type the code." : "No camera could be started. Type the code, or use a scanner.");
    }
  }

  /** @param {MediaStream} own */
  async function watch(own) {
    const detector = new /** @type {Detector} */ (BarcodeDetector)({ formats: ["qr_code"] });
    const lastSeen = /** @type {Map<string, number>} */ (new Map());
    while (stream === own) {
      // Of several tickets in view only one is taken, since each result needs to be seen.
      const found = video.readyState >= video.HAVE_CURRENT_DATA ? await detector.detect(video) : [];
      if (stream !== own) return;
      const fresh = found.find(({ rawValue }) => performance.now() - (lastSeen.get(rawValue) ?? -Infinity) > OUT_OF_VIEW_MS);
      found.forEach(({ rawValue }) => lastSeen.set(rawValue, performance.now()));
      if (fresh) onCode(fresh.rawValue);
      await pause(LOOK_EVERY_MS);
    }
  }

  signal.addEventListener("abort", () => stop());
  draw();
  return h("div", {}, video, switches);
}
