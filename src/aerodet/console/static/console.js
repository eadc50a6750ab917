// The server renders every page. This only keeps parts of them fresh, and draws the boxes of "Try it".
"use strict";

const REFRESH_MS = 2000;

async function fetchPage(options) {
  const response = await fetch(location.href, options);
  if (response.redirected) location.href = response.url;
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function adopt(page) {
  const focused = document.activeElement.id;
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    // Replacing a link that has the keyboard's focus, and no id to find it again by, would lose the user's place.
    if (!fresh || (!focused && part.contains(document.activeElement))) continue;
    part.toggleAttribute("data-changing", fresh.hasAttribute("data-changing"));
    if (part.innerHTML !== fresh.innerHTML) part.replaceChildren(...fresh.childNodes);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function keepFresh() {
  if (!document.querySelector("[data-changing]")) return;
  if (!document.hidden) await fetchPage().then(adopt, () => {}); // the console may be restarting
  setTimeout(keepFresh, REFRESH_MS);
}

function checkAsTheUserTypes(form) {
  const fields = (each) => new URLSearchParams(new FormData(each));
  let latest = 0;

  async function check() {
    const mine = ++latest;
    const page = await fetchPage({ method: "POST", body: fields(form) });
    if (mine !== latest) return;
    const [ranges, fresh] = [document, page].map((each) => each.getElementById("ranges"));
    if (ranges && ranges.dataset.space !== fresh.dataset.space) ranges.replaceWith(fresh);
    adopt(page);
  }

  form.addEventListener("change", check);
  // The user may have been quicker than this script.
  const served = form.cloneNode(true);
  served.reset();
  if (fields(served).toString() !== fields(form).toString()) check();
}

function tryIt(section) {
  const [chooser, error, shown, slider, output, image, svg, legend] = [
    "[type=file]", ".error", ".shown", "[type=range]", "output", "img", "svg", ".legend",
  ].map((selector) => section.querySelector(selector));
  const colour = (label) => `hsl(${(54 + 222 * label) % 360} 95% 55%)`;
  let detections = [];

  function draw() {
    const kept = detections.filter((each) => each.score >= slider.valueAsNumber);
    output.value = `${slider.valueAsNumber.toFixed(2)}: ${kept.length} objects`;
    svg.replaceChildren(...kept.map(({ x1, y1, x2, y2, label, class_name, score }) => {
      const [box, title] = ["rect", "title"].map((name) => document.createElementNS(svg.namespaceURI, name));
      for (const [name, value] of Object.entries({ x: x1, y: y1, width: x2 - x1, height: y2 - y1 })) box.setAttribute(name, value);
      box.style.setProperty("--colour", colour(label));
      title.textContent = `${class_name} ${score.toFixed(2)}`;
      box.append(title);
      return box;
    }));
    legend.replaceChildren(...Object.values(Object.groupBy(kept, (each) => each.label)).map((group) => {
      const item = document.createElement("li");
      item.style.setProperty("--colour", colour(group[0].label));
      item.textContent = `${group.length} ${group[0].class_name}`;
      return item;
    }));
  }

  async function send(file) {
    if (!file) return;
    error.textContent = "";
    try {
      if (file.size > section.dataset.megabytes * 2 ** 20) throw new Error(`That is more than the limit of ${section.dataset.megabytes} MB.`);
      const response = await fetch(section.dataset.url, { method: "POST", body: file, headers: { accept: "application/json" } });
      const answer = await response.json();
      if (!response.ok) throw new Error(answer.error);
      detections = answer.detections;
      image.src = answer.picture;
      svg.setAttribute("viewBox", `0 0 ${answer.size.join(" ")}`);
      draw();
    } catch (failure) {
      error.textContent = failure.message;
    }
    shown.hidden = Boolean(error.textContent);
  }

  slider.addEventListener("input", draw);
  chooser.addEventListener("change", () => send(chooser.files[0]));
  section.addEventListener("dragover", (event) => event.preventDefault());
  section.addEventListener("drop", (event) => {
    event.preventDefault();
    send(event.dataTransfer.files[0]);
  });
  send(chooser.files[0]);
}

setTimeout(keepFresh, REFRESH_MS);
document.querySelectorAll("#new").forEach(checkAsTheUserTypes);
document.querySelectorAll("#try").forEach(tryIt);
document.querySelector("#new .error:not(:empty)")?.scrollIntoView({ block: "center" });
