// Shows the frame that a figure's sliders choose. Python drew them all: see pictures.py.
customElements.get("mrl-player") || customElements.define("mrl-player", class extends HTMLElement {
  constructor() {
    super();
    this.addEventListener("input", (event) => {
      if (event.target.matches(".mrl-plays")) this.pause();
      this.show();
    });
    this.addEventListener("click", (event) => {
      if (event.target.matches(".mrl-control button")) this.timer ? this.pause() : this.play();
    });
  }

  play() {
    const slider = this.querySelector(".mrl-plays");
    if (slider.value === slider.max) slider.value = 0;
    this.querySelector(".mrl-control button").textContent = "Pause";
    this.timer = setInterval(() => {
      slider.stepUp();
      this.show();
      if (slider.value === slider.max) this.pause();
    }, Math.min(500, 6000 / slider.max));
    this.show();
  }

  pause() {
    this.timer = clearInterval(this.timer);
    this.querySelector(".mrl-control button").textContent = "Play";
  }

  unpack() {
    const bytes = Uint8Array.from(atob(this.dataset.frames), (letter) => letter.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }

  async show() {
    const layouts = await (this.layouts ??= this.unpack());
    let frame = 0, points = Infinity;
    for (const slider of this.querySelectorAll("input")) {
      const label = JSON.parse(slider.dataset.labels)[slider.value];
      slider.setAttribute("aria-valuetext", label);
      slider.parentElement.querySelector(".mrl-value").textContent = label;
      if (slider.matches(".mrl-clock")) points = +slider.value + 1;
      else frame = frame * (+slider.max + 1) + +slider.value;
    }
    const shorten = (_, start, path) => start + path.split(/(?=[ML])/).slice(0, points).join("");
    const [laptop, phone] = layouts.map((layers) => {
      const svg = layers.filter(([only]) => (only ?? frame) === frame).map(([, part]) => part).join("");
      return "data:image/svg+xml," + encodeURIComponent(svg.replace(/(marker-end='[^']*' d=')([^']*)/g, shorten));
    });
    this.querySelector("source").srcset = phone;
    this.querySelector("img").src = laptop;
  }
});
