// Every sensor that the estimator uses. estimation/sensor.hpp says what a sensor must provide.
#pragma once

#include "estimation/sensors/autopilot_pose.hpp"
#include "estimation/sensors/base_marker.hpp"
#include "estimation/sensors/imu.hpp"
#include "estimation/sensors/joint_encoders.hpp"
#include "estimation/sensors/tip_marker.hpp"

namespace aeroctl {

// Any order works. It costs least to list the sensors whose readings arrive soonest first.
template <template <class...> class Template>
using WithSensors = Template<JointEncoders, Imu, AutopilotPose, BaseMarker, TipMarker>;

}  // namespace aeroctl
