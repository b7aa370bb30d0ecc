"""An evaluation as text."""

from typing import Any


def describe_scores(summary: dict[str, Any], per_class: bool = False) -> str:
    """The last line is the score, and any caveat stands on it."""
    lines, is_fused = [], len(summary["streams"]) > 1
    if per_class:
        lines.append(f"{'Recall':>7} {'Precision':>9} {'Clips':>6}  Class")
        lines += [
            f"{row['recall']:7.1%} {row['precision']:9.1%} {row['clips']:6}  {row['label']}"
            for row in summary["per_class"]
        ]
        lines += [f"Mean class accuracy {summary['mean_class_accuracy']:.2%}", ""]
    if is_fused:
        lines += [f"{row['stream']:<13} {_clip_scores(row)}" for row in summary["streams"]]
    scores, unit = (_segment_scores(summary), "ranges") if "f1" in summary else (_clip_scores(summary), "clips")
    where = f"{'fused, ' * is_fused}{summary['clips']} {summary['dataset']} {unit}, split {summary['split']}"
    return "\n".join([*lines, f"{scores}  ({'; '.join(filter(None, [where, summary['caveat']]))})"])


def _clip_scores(row: dict[str, Any]) -> str:
    top5 = "not applicable" if row["top5"] is None else f"{row['top5']:.2%}"
    return f"Top-1 {row['top1']:.2%}  Top-5 {top5}"


def _segment_scores(summary: dict[str, Any]) -> str:
    f1 = "  ".join(f"F1@{overlap} {share:.1%}" for overlap, share in summary["f1"].items())
    return (
        f"{f1}  Edit {summary['edit']:.1%}  Frame accuracy {summary['frame_accuracy']:.1%}  "
        f"False alarms {summary['false_alarms_per_hour']:.1f} an hour"
    )
