import { SIDE } from "./snake.js";

const centerOf = (cell) => [(cell % SIDE) + 0.5, Math.floor(cell / SIDE) + 0.5];

/** Draws in units of one cell. After an `ending` the snake is grey. */
export function draw(canvas, { body, heading, apple }, ending) {
  const pen = canvas.getContext("2d");
  pen.setTransform(canvas.width / SIDE, 0, 0, canvas.height / SIDE, 0, 0);
  const disc = (x, y, radius, color) => {
    pen.fillStyle = color;
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
  };

  for (let y = 0; y < SIDE; y++) {
    for (let x = 0; x < SIDE; x++) {
      pen.fillStyle = (x + y) % 2 ? "#172130" : "#1b2738";
      pen.fillRect(x, y, 1, 1);
    }
  }

  const [x, y] = centerOf(apple);
  disc(x, y + 0.03, 0.3, "#ff6b6b");
  disc(x + 0.1, y - 0.29, 0.09, "#7bd88f");

  pen.lineCap = "round";
  for (let i = body.length - 1; i > 0; i--) {
    const along = i / body.length;
    pen.strokeStyle = `hsl(${150 + 70 * along} ${ending ? 8 : 70}% ${60 - 8 * along}%)`;
    pen.lineWidth = 0.72 - 0.26 * along;
    pen.beginPath();
    pen.moveTo(...centerOf(body[i]));
    pen.lineTo(...centerOf(body[i - 1]));
    pen.stroke();
  }

  pen.translate(...centerOf(body[0]));
  pen.rotate((heading * Math.PI) / 2);
  disc(0, 0, 0.42, pen.strokeStyle);
  for (const side of [-0.17, 0.17]) {
    disc(side, -0.1, 0.12, "#fff");
    disc(side, -0.14, 0.06, "#0d131c");
  }
}
