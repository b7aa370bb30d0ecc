# OpenPose's COCO model, as in Kinetics-Skeleton. OpenPose calls shoulder_centre the neck.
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
  right_hip: right_shoulder
  right_knee: right_hip
  right_ankle: right_knee
  left_hip: left_shoulder
  left_knee: left_hip
  left_ankle: left_knee
  right_eye: nose
  left_eye: nose
  right_ear: right_eye
  left_ear: left_eye
bones:
  nose:
  shoulder_centre: nose
aliases:
  neck: shoulder_centre
