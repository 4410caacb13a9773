// Values that look like an app's own: an order of about 400 bytes, with objects, arrays and text in several scripts.

import { seeded } from "../tests/support/random.ts";

const random = seeded(4);
const pick = <T>(choices: T[]) => choices[random.below(choices.length)];
const some = <T>(least: number, most: number, make: () => T) =>
  Array.from({ length: least + random.below(most - least + 1) }, make);

const GIVEN = "Zoë Søren Amélie Łukasz José Ayşe 美咲 Дмитрий Nguyễn Olivia Noah Priya Björn Inés Kwame 민준".split(
  " ",
);
const FAMILY = "Müller García O'Neill Kowalski 佐藤 Иванов Dubois Rossi Yılmaz Smith Patel Åberg Okafor Novák".split(
  " ",
);
const CITIES = "Zürich Kraków Málaga 東京 Montréal İzmir Leeds Αθήνα Malmö Austin Lagos 서울 Brno Pune".split(" ");
const GOODS = "café crème thé jalapeño Käse 抹茶 oats rye piñón açaí honey miso żurek cocoa lentils tofu".split(" ");
const WORDS = `please leave at the back door ring twice before noon after five gift wrap fragile thanks merci danke
  s'il vous plaît bitte klingeln gracias mañana por favor お願いします спасибо 👍 🎁 neighbour call first no bag`.split(
  /\s+/,
);
const TAGS = "gift express repeat coupon pickup mobile trade".split(" ");

export function nestedValue(id: number) {
  return {
    id,
    user: `user-${random.below(10_000)}`,
    amount: random.below(100_000) / 100,
    note: some(3, 7, () => pick(WORDS)).join(" "),
    placedAt: new Date(Date.UTC(2026, 0) + id * 60_000 + random.below(60_000)).toISOString(),
    customer: {
      name: `${pick(GIVEN)} ${pick(FAMILY)}`,
      address: { city: pick(CITIES), postcode: `${10_000 + random.below(90_000)}` },
    },
    items: some(1, 4, () => ({
      sku: random.below(36 ** 5).toString(36),
      title: pick(GOODS),
      quantity: 1 + random.below(9),
      price: random.below(5000) / 100,
    })),
    tags: some(0, 3, () => pick(TAGS)),
  };
}
