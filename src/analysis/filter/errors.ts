/** A mistake in a filter or a field name. `position` counts from 0. */
export class FilterError extends Error {
  constructor(
    message: string,
    readonly position?: number,
  ) {
    super(message);
  }
}
