const fencelog = require("fencelog");
const { roundTrip } = require("./round-trip.js");

roundTrip(fencelog, fencelog.memory()).then((required) => console.log(JSON.stringify({ required })));
