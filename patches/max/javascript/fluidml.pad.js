// The examples' pad, for [jsui]. It gives "x y", from 0 to 1, and takes "x y", "mark x y colour" and "clear".

inlets = 1;
outlets = 1;
mgraphics.init();
mgraphics.relative_coords = 0;
mgraphics.autofill = 0;

var COLOURS = [[0.5, 0.5, 0.5], [0.9, 0.2, 0.2], [0.1, 0.65, 0.2], [0.8, 0.2, 0.8]];
var HANDLE = [0.1, 0.45, 0.9];
var MARGIN = 8;

var jsthis = this;
var place = [0.5, 0.5];
var marks = [];

function side() {
    return jsthis.box.rect[2] - jsthis.box.rect[0];
}

function square(x, y, half, colour) {
    var span = side() - 2 * MARGIN;
    mgraphics.set_source_rgba(colour[0], colour[1], colour[2], 1);
    mgraphics.rectangle(MARGIN + x * span - half, MARGIN + (1 - y) * span - half, 2 * half, 2 * half);
    mgraphics.fill();
}

function paint() {
    square(0.5, 0.5, side() / 2, [0.97, 0.97, 0.97]);
    marks.forEach(function (each) { square(each[0], each[1], 3, COLOURS[each[2]]); });
    square(place[0], place[1], 6, HANDLE);
}

function list(x, y) {
    place = [x, y].map(function (value) { return Math.max(0, Math.min(1, value)); });
    mgraphics.redraw();
    outlet(0, place);
}

function ondrag(x, y) {
    var span = side() - 2 * MARGIN;
    list((x - MARGIN) / span, 1 - (y - MARGIN) / span);
}

function onclick(x, y) {
    ondrag(x, y);
}

function mark(x, y, colour) {
    marks.push([x, y, colour || 0]);
    mgraphics.redraw();
}

function clear() {
    marks = [];
    mgraphics.redraw();
}
