// Changes to marks (see annotation/marks.py). Each returns new marks, so that undo keeps the old.

export const isComplete = ({ boxes, labels, finding, grade }) =>
  Boolean(boxes.length || labels.length || finding || grade);

export const addBox = (marks, box) => ({ ...marks, finding: "", boxes: [...marks.boxes, box] });

export const changeBox = (marks, index, change) => ({
  ...marks,
  boxes: marks.boxes.with(index, { ...marks.boxes[index], ...change }),
});

export const reject = (marks, id) => ({ ...marks, rejected: [...new Set([...marks.rejected, id])] });

export function removeBox(marks, index) {
  const { accepted } = marks.boxes[index];
  return { ...(accepted ? reject(marks, accepted) : marks), boxes: marks.boxes.toSpliced(index, 1) };
}

export function toggleLabel(marks, label) {
  const others = marks.labels.filter((other) => other !== label);
  return { ...marks, finding: "", labels: marks.labels.includes(label) ? others : [...others, label] };
}

export const toggleFinding = (marks, finding) =>
  marks.finding === finding ? { ...marks, finding: "" } : { ...marks, finding, boxes: [], labels: [] };

export const toggleGrade = (marks, grade) => ({ ...marks, grade: marks.grade === grade ? "" : grade });

// Another's whole read in place of one's own, apart from the comment.
export const take = (marks, other) => ({
  ...other.marks,
  boxes: other.marks.boxes.map((box, index) => ({ ...box, accepted: `${other.id}-${index}` })),
  comment: marks.comment,
  rejected: marks.rejected,
});
