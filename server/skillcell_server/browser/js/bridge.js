// How closed_roots.py calls target.js. Isolated worlds other than ours have no bridge.
(method, argument) => globalThis.skillcellBridge?.[method]?.(argument)
