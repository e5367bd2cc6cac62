/** For when the control that had the focus is going away: the keyboard carries on from the top of the view. */
export function focusView(): void {
  document.querySelector('main')?.focus({ preventScroll: true });
}
