# OpenPose's BODY_25. The foot is its big toe.
dimensions: 2
joints:
  nose: shoulder_centre
  shoulder_centre:
  right_shoulder: shoulder_centre
  right_elbow: right_shoulder
  right_wrist: right_elbow
  left_shoulder: shoulder_centre
  left_elbow: left_shoulder
  left_wrist: left_elbow
  hip_centre: shoulder_centre
  right_hip: hip_centre
  right_knee: right_hip
  right_ankle: right_knee
  left_hip: hip_centre
  left_knee: left_hip
  left_ankle: left_knee
  right_eye: nose
  left_eye: nose
  right_ear: right_eye
  left_ear: left_eye
  left_foot: left_ankle
  left_small_toe: left_foot
  left_heel: left_ankle
  right_foot: right_ankle
  right_small_toe: right_foot
  right_heel: right_ankle
aliases:
  neck: shoulder_centre
  mid_hip: hip_centre
  left_big_toe: left_foot
  right_big_toe: right_foot
