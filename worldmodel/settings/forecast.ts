/** The hyperparameters of forecasts, and of the calibration of their bands. */

export const FORECAST = Object.freeze({
  /** Particles for each ensemble member, in a model without noise, contact or hidden variables, and in any other. */
  particles: Object.freeze({ deterministic: 2, stochastic: 8 }),
  /** A state could be a start if each variable is within this many widths of its recorded starts from their middle. */
  startWidths: 0.75,
});

/** The filter that estimates hidden variables. */
export const FILTER = Object.freeze({
  /** A dream that takes over from an environment filters this many of its last steps, beyond the longest delay. */
  historySteps: 50,
  /** A warm-up lasts at most this many steps more than it must. A wrong model's innovations never settle. */
  mostSettling: 5,
});

export const CALIBRATION = Object.freeze({
  /** The most forecasts that are scored from episodes' first steps, and from later ones. */
  firstForecasts: 1000,
  laterForecasts: 2500,
  /** A situation is calibrated at a horizon only if it has this many scores there. */
  fewestScores: 3,
  /** The candidates for a band's floor, as multiples of the mean error: half decades from 1e-5 to 10. */
  floors: Object.freeze(Array.from({ length: 13 }, (_, i) => 10 ** (i / 2 - 5))),
});
