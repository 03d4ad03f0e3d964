// Users' text enters the page only as text nodes.
"use strict";

const PER_PAGE = 10;
const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/gu;
const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });

const wordsOf = (text) => Array.from(WORDS.segment(text), (each) => each.segment);
const folded = (text) => text.normalize("NFKC").toLowerCase();
const counted = (number) => number.toLocaleString("en");

function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// For each of two lists, the places of a longest common subsequence.
function shared(one, other) {
  const longest = Array.from({ length: one.length + 1 }, () => new Uint16Array(other.length + 1));
  // A word outweighs the spaces around it.
  const weight = (word) => (word.trim() ? 4 : 1);
  for (let i = one.length - 1; i >= 0; i--)
    for (let j = other.length - 1; j >= 0; j--)
      longest[i][j] =
        one[i] === other[j]
          ? longest[i + 1][j + 1] + weight(one[i])
          : Math.max(longest[i + 1][j], longest[i][j + 1]);
  const places = [new Set(), new Set()];
  for (let i = 0, j = 0; i < one.length && j < other.length; ) {
    if (one[i] === other[j]) places[0].add(i++), places[1].add(j++);
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return places;
}

function marked(words, same, expected) {
  return words.map((word, place) =>
    same.has(place) || !word.trim() ? word : element("mark", expected.has(word) ? "expected" : "", word),
  );
}

function line(label, language, text, parts = [text]) {
  const shown = element("dd", "", ...(text ? parts : [element("span", "note", "(empty)")]));
  if (language) shown.lang = language.replaceAll("_", "-");
  // By most of its letters, since a right-to-left sentence may well start with a Latin name.
  const [turned, letters] = [RIGHT_TO_LEFT, /\p{L}/gu].map((kind) => (text.match(kind) ?? []).length);
  shown.dir = 2 * turned > letters ? "rtl" : "ltr";
  return [element("dt", "", ...label), shown];
}

function fill(select, choices, ...wanted) {
  select.replaceChildren(...choices.map(([value, label]) => new Option(label, value)));
  select.value = wanted.find((each) => choices.some(([value]) => value === each)) ?? choices[0]?.[0];
}

class Explorer {
  constructor(root) {
    this.root = root;
    this.part = (name) => root.querySelector(`[name="${name}"], .${name}`);
    this.page = 0;
    root.addEventListener("input", (event) => {
      this.page = 0;
      if (event.target.name === "set") this.load();
      else if (this.data) this.show();
    });
    for (const [name, step] of [["previous", -1], ["next", 1]])
      this.part(name).addEventListener("click", () => this.turn(step));
    this.load();
  }

  async load() {
    const chosen = this.part("set").selectedOptions[0];
    this.root.ariaBusy = "true";
    const data = await unpack(chosen.dataset.packed);
    if (!chosen.selected) return;
    this.data = data;
    const names = data.systems.map((each) => [each.name, each.name]);
    if (names.length)
      ["first", "second"].forEach((side, place) =>
        fill(this.part(side), names, this.part(side).value, data.contrasted[place], names.at(-place)[0]),
      );
    const tags = new Set([...data.items, ...data.systems.flatMap((each) => each.outputs)].flatMap((each) => each.tags));
    const choices = [["", "All"], ...(names.length ? [["*", "Any fault"]] : []), ...[...tags].sort().map((tag) => [tag, tag])];
    fill(this.part("tag"), choices, this.part("tag").value);
    this.show();
    this.root.ariaBusy = "false";
  }

  get compared() {
    const names = this.data.systems.length ? [this.part("first").value, this.part("second").value] : [];
    return names.map((name) => this.data.systems.find((each) => each.name === name));
  }

  rows() {
    const value = (name) => this.part(name).value;
    const [systems, search, tag] = [this.compared, folded(value("search").trim()), value("tag")];
    const [least, most] = [Number(value("shortest")), Number(value("longest") || Infinity)];
    const rows = this.data.items
      .map((item, place) => {
        const outputs = systems.map((each) => each.outputs[place]);
        return { item, outputs, lead: outputs.length ? outputs[0].score - outputs[1].score : item.score };
      })
      .filter(({ item, outputs }) => {
        const tags = [item, ...outputs].flatMap((each) => each.tags);
        return (
          item.length >= least &&
          item.length <= most &&
          (!tag || (tag === "*" ? tags.length : tags.includes(tag))) &&
          (!search || [...item.texts, ...outputs].some((each) => folded(each.text).includes(search)))
        );
      });
    const sign = Number(value("order"));
    return rows.sort((one, other) => sign * (one.lead - other.lead));
  }

  entry({ item, outputs, lead }) {
    const { metric, language, decimals } = this.data;
    const difference = `${lead < 0 ? "−" : lead > 0 ? "+" : ""}${Math.abs(lead).toFixed(decimals)}`;
    const figure = outputs.length ? `${metric} difference ${difference}` : `${metric} ${lead.toFixed(decimals)}`;
    const lines = item.texts.flatMap((each) => line([each.label], each.language, each.text));
    if (outputs.length) {
      const expected = new Set(item.texts.filter((each) => each.expected).flatMap((each) => wordsOf(each.text)));
      const words = outputs.map((each) => wordsOf(each.text));
      const same = shared(...words);
      this.compared.forEach((system, side) => {
        const { text, score, tags } = outputs[side];
        const label = [element("bdi", "", system.name), " ", element("strong", "", score.toFixed(decimals))];
        label.push(...tags.flatMap((tag) => [" ", element("span", "fault", tag)]));
        lines.push(...line(label, language, text, marked(words[side], same[side], expected)));
      });
    }
    return element("li", "", element("p", "note", [item.name, figure, ...item.tags].join(" · ")), element("dl", "", ...lines));
  }

  turn(step) {
    this.page += step;
    this.show();
    this.part("count").focus();
  }

  show() {
    const rows = this.rows();
    const [start, stop] = [this.page * PER_PAGE, Math.min((this.page + 1) * PER_PAGE, rows.length)];
    let count = rows.length ? `${counted(start + 1)} to ${counted(stop)} of ${counted(rows.length)}.` : "None matches.";
    if (rows.length && this.compared.length) {
      const ahead = (sign) => counted(rows.filter((row) => sign * row.lead > 0).length);
      count += ` A is ahead on ${ahead(1)}, and B on ${ahead(-1)}.`;
    }
    this.part("count").textContent = `${count} ${this.data.note}`.trim();
    this.part("found").replaceChildren(...rows.slice(start, stop).map((row) => this.entry(row)));
    this.part("previous").disabled = !this.page;
    this.part("next").disabled = stop >= rows.length;
  }
}

document.querySelectorAll(".explorer").forEach((root) => new Explorer(root));
