// A service worker that lets the page load with no network. The log does not need it.

const FILES = ["/", "/app.js"];

self.addEventListener("install", (event) => event.waitUntil(caches.open("app").then((cache) => cache.addAll(FILES))));

self.addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (FILES.includes(pathname)) event.respondWith(newest(pathname));
});

async function newest(path) {
  const cache = await caches.open("app");
  await cache.add(path).catch(() => {});
  return cache.match(path);
}
