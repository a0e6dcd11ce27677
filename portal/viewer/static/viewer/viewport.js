// The one mapping between the stage's CSS pixels and the image's pixels.

const MAX_SCALE = 32;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Viewport {
  stage = { width: 1, height: 1 };
  image = { width: 1, height: 1 };
  scale = 1;
  x = 0;
  y = 0;
  fitted = true;

  toImage([x, y]) {
    return [(x - this.x) / this.scale, (y - this.y) / this.scale];
  }

  toStage([x, y]) {
    return [x * this.scale + this.x, y * this.scale + this.y];
  }

  get centre() {
    return [this.stage.width / 2, this.stage.height / 2];
  }

  get #fitScale() {
    return Math.min(this.stage.width / this.image.width, this.stage.height / this.image.height);
  }

  fit() {
    this.scale = this.#fitScale;
    this.x = (this.stage.width - this.image.width * this.scale) / 2;
    this.y = (this.stage.height - this.image.height * this.scale) / 2;
    this.fitted = true;
  }

  // An edge of the image always stays on the stage, so that it cannot be lost.
  pan(dx, dy) {
    const [x, y] = this.centre;
    const margin = Math.min(x, y) * 0.9;
    this.x = clamp(this.x + dx, x - margin - this.image.width * this.scale, x + margin);
    this.y = clamp(this.y + dy, y - margin - this.image.height * this.scale, y + margin);
    this.fitted = false;
  }

  zoom(factor, point = this.centre) {
    const anchor = this.toImage(point);
    this.scale = clamp(this.scale * factor, this.#fitScale / 2, MAX_SCALE);
    const [x, y] = this.toStage(anchor);
    this.pan(point[0] - x, point[1] - y);
  }
}
