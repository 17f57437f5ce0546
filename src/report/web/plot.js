// Renders one plot as a self-contained SVG element.
"use strict";

const WIDTH = 480;
const FONT = "Helvetica, Arial, sans-serif";
// The colour-blind-safe palette of Okabe and Ito. Dash patterns and marker shapes also encode the series.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const DASHES = [null, "6 2", "2 2"];
const SHAPES = [d3.symbolCircle, d3.symbolSquare, d3.symbolTriangle, d3.symbolDiamond, d3.symbolCross];

const measuringContext = document.createElement("canvas").getContext("2d");
measuringContext.font = `12px ${FONT}`;
const measureTextWidth = text => measuringContext.measureText(text).width;

function truncateText(text, maxWidth) {
  let truncated = text.slice(0, 200);
  while (measureTextWidth(truncated) > maxWidth) truncated = truncated.slice(0, -2) + "…";
  return truncated;
}

function parseSeries(series) {
  return {...series, dots: d3.csvParseRows(series.dots, row => row.map(Number))};
}

function getSeriesStyle(series, index, count) {
  if (series.mark === "guide") return {colour: "#555555", dash: "5 3"};
  if (series.mark === "cells") {
    return {colour: series.name === "Off" ? "#dddddd" : count > 5 ? d3.interpolateViridis(index / count) : COLOURS[index]};
  }
  return {colour: COLOURS[index % COLOURS.length], shape: SHAPES[index % SHAPES.length],
          dash: DASHES[Math.floor(index / COLOURS.length) % DASHES.length]};
}

function formatScientific(value) {
  const [digits, exponent] = value.toExponential(2).split("e");
  const superscript = [...String(+exponent)].map(c => c === "-" ? "⁻" : "⁰¹²³⁴⁵⁶⁷⁸⁹"[c]).join("");
  return `${+digits === 1 ? "" : `${+digits}×`}10${superscript}`;
}

// Returns a D3 scale whose range is not set, its tick values and a tick formatter.
function makeAxis(axis, values, isPadded) {
  if (axis.names.length > 0) {
    return {scale: d3.scaleLinear().domain([axis.names.length - 0.5, -0.5]), ticks: d3.range(axis.names.length),
            format: index => truncateText(axis.names[index], WIDTH / 2)};
  }
  if (axis.scale === "log") {
    const [min, max] = d3.extent(values.filter(value => value > 0), Math.log10);
    const margin = 0.03 * (max - min) || 0.3;
    const scale = d3.scaleLog().domain([10 ** (min - margin), 10 ** (max + margin)]).clamp(true);
    const isInDomain = value => value >= scale.domain()[0] && value <= scale.domain()[1];
    const step = Math.ceil((max - min) / 6) || 1;
    const decades = d3.range(Math.floor(min / step) * step - step, max + 1, step).map(n => +`1e${n}`);
    const candidates = [decades, d3.merge(decades.map(d => [d, 2 * d, 5 * d]))].map(ticks => ticks.filter(isInDomain));
    const ticks = candidates.find(candidate => candidate.length >= 3) ?? d3.ticks(...scale.domain(), 4);
    return {scale, ticks, format: ticks.every(tick => tick >= 1e-2 && tick < 1e4) ? d3.format(",~g") : formatScientific};
  }
  const [min, max] = d3.extent(values);
  const isInteger = axis.scale === "whole";
  const margin = isInteger && isPadded ? Math.max(0.5, 0.02 * (max - min))
                                 : 0.03 * (max - min) || (isInteger ? 1 : Math.abs(min) / 10 || 1);
  const scale = d3.scaleLinear().domain([min - margin, max + margin]);
  const size = Math.max(Math.abs(min), Math.abs(max));
  const formatTick = scale.tickFormat(6, size >= 1e7 || (size > 0 && size < 1e-3) ? "~e" : ",f");
  return {scale, ticks: scale.ticks(isInteger && max - min < 10 ? 10 : 6).filter(tick => !isInteger || Number.isInteger(tick)),
          format: isInteger ? d3.format(",d") : tick => (tick === 0 ? "0" : formatTick(tick)).replace("-", "−")};
}

function drawSymbol(group, style, size) {
  return group.append("path").attr("d", d3.symbol().type(style.shape).size(size)).attr("fill", style.colour);
}

function drawSeries(group, series, style, x, y, isHorizontal) {
  const {mark, dots} = series;
  const pointsWithRange = dots.filter(point => point.length > 2);
  if (mark === "bars" || mark === "cells") {
    const width = mark === "bars" && dots.length > 1 ? x(dots[1][0]) - x(dots[0][0]) : x(1) - x(0);
    const height = point => mark === "bars" ? Math.abs(y(0) - y(point[1])) : y(0) - y(1);
    group.attr("fill", style.colour).selectAll("rect").data(dots).join("rect")
        .attr("x", point => x(point[0]) - width / 2).attr("width", mark === "bars" ? width : 0.92 * width)
        .attr("y", point => y(mark === "bars" ? Math.max(point[1], 0) : point[1] + 0.5))
        .attr("height", point => (mark === "bars" ? 1 : 0.92) * height(point));
    return;
  }
  const isSparse = mark === "dots" || (mark === "line" && dots.length <= 12);
  if (mark === "line" && !isSparse && pointsWithRange.length > 0) {
    const band = d3.area().x(point => x(point[0])).y0(point => y(point[2] ?? point[1])).y1(point => y(point[3] ?? point[1]));
    group.append("path").attr("d", band(dots)).attr("fill", style.colour).attr("fill-opacity", 0.18);
  }
  if (mark !== "dots") {
    const line = d3.line().x(point => x(point[0])).y(point => y(point[1]));
    group.append("path").attr("d", dots.length > 1 ? line(dots) : `M${x.range()[0]},${y(dots[0][1])}H${mark === "guide" ? x.range()[1] : x.range()[0]}`)
        .attr("fill", "none").attr("stroke", style.colour).attr("stroke-width", 1.4)
        .attr("stroke-linejoin", "round").attr("stroke-dasharray", style.dash);
  }
  if (!isSparse) return;
  const makeErrorBarPath = point => isHorizontal ? `M${x(point[2])},${y(point[1])}H${x(point[3])}` : `M${x(point[0])},${y(point[2])}V${y(point[3])}`;
  if (pointsWithRange.length > 0) group.append("path").attr("d", pointsWithRange.map(makeErrorBarPath).join("")).attr("stroke", style.colour);
  drawSymbol(group.selectAll(null).data(dots).enter(), style, dots.length > 100 ? 9 : 34)
      .attr("transform", point => `translate(${x(point[0])},${y(point[1])})`);
}

// Returns the legend's height in pixels.
function drawLegend(svg, seriesList, styles, top) {
  if (seriesList.length < 2) return 0;
  let [left, row] = [8, 0];
  seriesList.forEach((series, index) => {
    const name = truncateText(series.name, WIDTH - 50);
    const width = measureTextWidth(name) + 40;
    if (left + width > WIDTH && left > 8) [left, row] = [8, row + 1];
    const entry = svg.append("g").attr("transform", `translate(${left},${top + 17 * row + 8})`);
    const style = styles[index];
    if (series.mark !== "dots") {
      entry.append("path").attr("d", "M0,0H22").attr("stroke", style.colour).attr("stroke-dasharray", style.dash)
          .attr("stroke-width", series.mark === "cells" ? 10 : 2);
    }
    if (series.mark === "dots" || (series.mark === "line" && series.dots.length <= 12)) {
      drawSymbol(entry, style, 34).attr("transform", "translate(11,0)");
    }
    entry.append("text").attr("x", 27).attr("dy", "0.35em").text(name);
    left += width;
  });
  return 17 * (row + 1) + 2;
}

function drawPlot(plot) {
  const seriesList = plot.series.map(parseSeries);
  const isHorizontal = plot.y.names.length > 0;
  const hasMark = mark => seriesList.some(series => series.mark === mark);
  const collectValues = (index, includeRanges) => d3.merge(seriesList.map(series => d3.merge(series.dots.map(
      point => includeRanges && series.mark !== "guide" ? [point[index], ...point.slice(2)] : [point[index]]))));
  const x = makeAxis(plot.x, collectValues(0, isHorizontal), !hasMark("line"));
  const includesZero = hasMark("bars") || (plot.y.scale === "whole" && !hasMark("cells"));
  const y = makeAxis(plot.y, [...collectValues(1, !isHorizontal), ...(includesZero ? [0] : [])], hasMark("cells"));

  const left = d3.max(y.ticks, tick => measureTextWidth(y.format(tick))) + (isHorizontal ? 14 : 32) || 32;
  const bottom = Math.max(250, 16 * plot.y.names.length);
  const right = hasMark("cells") ? left + bottom - 8 : WIDTH - 22;
  x.scale.range([left, right]);
  y.scale.range([bottom, 8]);
  while (x.ticks.length > 2 && d3.pairs(x.ticks).some(
      ([a, b]) => x.scale(b) - x.scale(a) < (measureTextWidth(x.format(a)) + measureTextWidth(x.format(b))) / 2 + 6)) {
    x.ticks = x.ticks.filter((_, index) => index % 2 === 0);
  }

  const svg = d3.create("svg").attr("font-family", FONT).attr("font-size", 12).attr("role", "img").attr("aria-label", plot.title);
  for (const [axis, makeD3Axis, shift, length] of [[x, d3.axisBottom, [0, bottom], bottom - 8], [y, d3.axisLeft, [left, 0], right - left]]) {
    const group = svg.append("g").attr("transform", `translate(${shift})`)
        .call(makeD3Axis(axis.scale).tickValues(axis.ticks).tickFormat(axis.format).tickSizeInner(-length).tickSizeOuter(0).tickPadding(6))
        .attr("font-family", null).attr("font-size", null);
    group.selectAll("line").attr("stroke", hasMark("cells") ? "none" : "#e4e4e4");
  }
  svg.append("text").attr("x", (left + right) / 2).attr("y", bottom + 36).attr("text-anchor", "middle").text(plot.x.label);
  svg.append("text").attr("transform", `translate(13,${bottom / 2}) rotate(-90)`).attr("text-anchor", "middle").text(plot.y.label);

  const styles = seriesList.map(series => getSeriesStyle(series, series.colour, seriesList.length));
  seriesList.forEach((series, index) => drawSeries(svg.append("g").attr("class", "series"), series, styles[index], x.scale, y.scale, isHorizontal));
  const height = bottom + 44 + drawLegend(svg, seriesList, styles, bottom + 44);
  return svg.attr("viewBox", `0 0 ${WIDTH} ${height}`).attr("width", WIDTH).attr("height", height).node();
}
