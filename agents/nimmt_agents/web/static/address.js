// The place in a review, which is kept in the address: #review?file=…&game=…&seat=…&agent=…

const link = document.querySelector("nav a[href='#review']");

export const readPlace = () => Object.fromEntries(new URLSearchParams(link.hash.split("?")[1]));

/** The link to the view follows the address, and so keeps the place while another is shown. */
export function noteAddress() {
  link.hash = location.hash;
}

/** With `isStep`, Back returns to the place before. */
export function writePlace(changes, isStep = false) {
  const given = Object.entries({ ...readPlace(), ...changes }).filter(([, is]) => is || is === 0);
  link.hash = `review?${new URLSearchParams(given)}`;
  if (link.ariaCurrent && link.hash !== location.hash)
    history[isStep ? "pushState" : "replaceState"](null, "", link.hash);
}
