// Addresses hold only the filters in use. The bulk bar follows the selection; Shift extends it.

const filters = document.querySelector("#filters");
filters.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

const bulk = document.querySelector("#bulk");
const page = bulk.querySelector("#select-page");
if (page) {
  const boxes = [...bulk.querySelectorAll("input[name=items]")];
  const { everything } = bulk.elements;
  let anchor = null;

  const refresh = () => {
    const ticked = boxes.filter((box) => box.checked).length;
    const count = everything?.checked ? Number(everything.dataset.count) : ticked;
    page.checked = ticked === boxes.length;
    page.indeterminate = ticked > 0 && !page.checked;
    bulk.querySelector(".bulk-bar").hidden = !count;
    bulk.querySelector("#selected").textContent = `${count.toLocaleString("en")} selected`;
  };

  bulk.addEventListener("click", ({ target, shiftKey }) => {
    if (target === page || target === everything) {
      for (const box of boxes) box.checked = target.checked;
    } else if (boxes.includes(target)) {
      const index = boxes.indexOf(target);
      const from = shiftKey && anchor !== null ? anchor : index;
      const range = boxes.slice(Math.min(from, index), Math.max(from, index) + 1);
      for (const box of range) box.checked = target.checked;
      anchor = index;
    } else {
      return;
    }
    if (everything && target !== everything) everything.checked = false;
    refresh();
  });
  refresh();
}
