# Human3.6M's joints, which most 3-D pose estimators give.
dimensions: 3
joints:
  hip_centre:
  right_hip: hip_centre
  right_knee: right_hip
  right_ankle: right_knee
  left_hip: hip_centre
  left_knee: left_hip
  left_ankle: left_knee
  spine: hip_centre
  shoulder_centre: spine
  neck: shoulder_centre
  head: neck
  left_shoulder: shoulder_centre
  left_elbow: left_shoulder
  left_wrist: left_elbow
  right_shoulder: shoulder_centre
  right_elbow: right_shoulder
  right_wrist: right_elbow
aliases:
  pelvis: hip_centre
  root: hip_centre
  thorax: shoulder_centre
  left_foot: left_ankle
  right_foot: right_ankle
