// Brings each section's blocks to life.
const narrow = matchMedia("screen and (max-width: 600px)");

// In a narrow window, a figure's panels stand one under the other.
function showPicture(box, about) {
  box.append(saveButtons(box, about.file));
  const whole = box.querySelector(".picture");
  const split = () => {
    if (!narrow.matches || !about.panels.length || box.querySelector(".panels")) return;
    whole.after(make("div", { class: "panels" }, about.panels.map((bounds) => {
      const panel = whole.firstChild.cloneNode(true);
      const size = { viewBox: bounds.join(" "), width: `${bounds[2]}pt`, height: `${bounds[3]}pt` };
      for (const [name, value] of Object.entries(size)) panel.setAttribute(name, value);
      return panel;
    })));
  };
  narrow.addEventListener("change", split);
  split();
}

const sections = JSON.parse(document.getElementById("data").textContent).map((about, number) => {
  const section = { ...about, tables: new Map(), networks: [], finder: null };
  for (const box of document.querySelectorAll(`#s${number} [data-block]`)) {
    const block = about.blocks[box.dataset.block];
    if (block.type === "table") section.tables.set(block.key, new TableView(box, block, section));
    if (block.type === "network") section.networks.push(new NetworkView(box, block, section));
    if (block.type === "units") section.finder = new UnitFinder(box, block, section);
    if (block.type === "picture") showPicture(box, block);
  }
  return section;
});
const tables = sections.flatMap((section) => [...section.tables.values()]);
const finders = sections.map((section) => section.finder).filter(Boolean);

async function followAddress() {
  const origin = origins[history.state?.origin];
  if (origin?.element.isConnected) {
    origin.element.focus({ preventScroll: true });
    return scrollBy(0, origin.element.getBoundingClientRect().top - origin.top);
  }
  const asked = new URLSearchParams(location.hash.slice(1));
  const finder = finders.find((each) => each.about.name === asked.get("units")) ?? finders[0];
  if (asked.has("unit")) await finder?.visit(asked.get("unit"));
}

function preparePrint() {
  for (const table of tables) table.preparePrint();
  for (const closed of document.querySelectorAll(".extras:not([open])")) {
    closed.open = true;
    addEventListener("afterprint", () => (closed.open = false), { once: true });
  }
}

// Beside the first findings stands the main figure of one of their sections: a network if there is one, and quality's last.
function showLead() {
  const quoted = [...document.querySelectorAll("#glance li a")].map((link) => document.querySelector(link.hash));
  const isQuality = (section) => sections[section.id.slice(1)].kind === "qc";
  const main = quoted.sort((a, b) => isQuality(a) - isQuality(b))
    .map((section) => section.querySelector(".canvas > svg:has([data-edge]), .picture > svg")).filter(Boolean);
  const picture = main.find((svg) => svg.matches(".canvas > svg")) ?? main[0];
  if (!picture) return;
  const section = picture.closest("section");
  const link = make("a", { href: `#${section.id}`, class: "small" }, section.querySelector("h2").textContent);
  fill(document.querySelector(".lead"), picture.cloneNode(true), link);
}

showLead();

const contents = document.querySelector("nav button");
const showContents = (open) => contents.setAttribute("aria-expanded", open);
contents.addEventListener("click", () => showContents(contents.getAttribute("aria-expanded") === "false"));
document.querySelector("nav ul").addEventListener("click", () => showContents(false));
document.addEventListener("keydown", (event) => event.key === "Escape" && closeEvidence());
addEventListener("hashchange", followAddress);
addEventListener("beforeprint", preparePrint);
matchMedia("print").addEventListener("change", (event) => event.matches && preparePrint());

Promise.all([...tables, ...finders].map((block) => block.start())).then(followAddress).then(() => {
  if (matchMedia("print").matches) preparePrint();
  document.body.removeAttribute("aria-busy");
});
