// What the browser remembers. If it refuses to, the console works on without a memory.

// A value of a new shape takes a new version, and leaves the old one to be converted.
const PREFIX = "weir.1.";

function keptIn(area) {
  return {
    load(name, fallback) {
      try {
        return JSON.parse(window[area].getItem(PREFIX + name)) ?? fallback;
      } catch {
        return fallback;
      }
    },
    store(name, value) {
      try {
        window[area].setItem(PREFIX + name, JSON.stringify(value));
      } catch (error) {
        console.warn(`cannot remember ${name}`, error);
      }
    },
  };
}

export const forGood = keptIn("localStorage");
export const forTab = keptIn("sessionStorage");
