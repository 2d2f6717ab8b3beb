// The SDK serves ../uplot/uPlot.iife.min.js under this name, as a module.
export { default } from "uplot";
