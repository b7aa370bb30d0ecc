# Kinect v2, as in NTU RGB+D.
dimensions: 3
joints:
  hip_centre: spine
  spine: shoulder_centre
  neck: shoulder_centre
  head: neck
  left_shoulder: shoulder_centre
  left_elbow: left_shoulder
  left_wrist: left_elbow
  left_hand: left_wrist
  right_shoulder: shoulder_centre
  right_elbow: right_shoulder
  right_wrist: right_elbow
  right_hand: right_wrist
  left_hip: hip_centre
  left_knee: left_hip
  left_ankle: left_knee
  left_foot: left_ankle
  right_hip: hip_centre
  right_knee: right_hip
  right_ankle: right_knee
  right_foot: right_ankle
  shoulder_centre:
  left_hand_tip: left_thumb
  left_thumb: left_hand
  right_hand_tip: right_thumb
  right_thumb: right_hand
toolbox_graph:
  left_hand_tip: left_hand
  right_hand_tip: right_hand
aliases:
  spine_base: hip_centre
  spine_mid: spine
  spine_shoulder: shoulder_centre
