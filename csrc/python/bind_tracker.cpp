#include "model/model_plant.hpp"
#include "python/records.hpp"
#include "tracker.hpp"

namespace aeroctl {
namespace {

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

// A reading of None is a bad reading, as NaN is. A wrong shape is the caller's mistake.
template <int Size>
Matrix<Size, 1> reading(const py::handle& value, const char* name) {
  if (value.is_none()) return Matrix<Size, 1>::Constant(std::nan(""));
  const Doubles array =
      Doubles::check_(value) ? py::reinterpret_borrow<Doubles>(value) : Doubles::ensure(value);
  if (!array || array.size() != Size) {
    throw py::value_error(std::string(name) + " must be " + std::to_string(Size) + " number(s)");
  }
  return Matrix<Size, 1>(array.data());
}

double time_from(const py::handle& value, const char* name) {
  return PyFloat_Check(value.ptr()) ? PyFloat_AsDouble(value.ptr()) : reading<1>(value, name)[0];
}

Quaternion attitude_from(const py::handle& value) {
  const auto q = reading<4>(value, "attitude");
  return {q[0], q[1], q[2], q[3]};
}

Pose pose_from(const py::handle& pose) {
  const auto vector = [&](const char* name) { return reading<3>(pose.attr(name), name); };
  return {time_from(pose.attr("time"), "time"), vector("position"),
          attitude_from(pose.attr("attitude")), vector("velocity"), vector("body_rates")};
}

py::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

// The kernel imports no Python module, so it knows a measurement by its class's name.
void add_measurement(const py::handle& item, Observation& observation) {
  static const py::handle kTime = interned("time"), kPosition = interned("position"),
                          kAttitude = interned("attitude"), kForce = interned("specific_force"),
                          kRates = interned("body_rates");
  const std::string_view kind = Py_TYPE(item.ptr())->tp_name;
  const auto time = [&] { return time_from(item.attr(kTime), "a measurement's time"); };
  const auto position = [&] { return reading<3>(item.attr(kPosition), "a marker's position"); };
  if (kind == "MarkerPose") {
    observation.add<BaseMarker>({time(), position(), attitude_from(item.attr(kAttitude))});
  } else if (kind == "TipPosition") {
    observation.add<TipMarker>({time(), position()});
  } else if (kind == "Imu") {
    observation.add<Imu>({time(), reading<3>(item.attr(kForce), "specific_force"),
                          reading<3>(item.attr(kRates), "body_rates")});
  } else {
    throw py::value_error("a " + std::string(kind) + " is none of aeroctl.measurements");
  }
}

// `fields` are in the order of aeroctl/tracker.py's `_readings`.
Observation observation_from(const py::tuple& fields) {
  Observation observation(time_from(fields[0], "time"));
  observation.add<JointEncoders>(
      {reading<3>(fields[1], "joints"), reading<3>(fields[2], "joint_rates")});
  observation.add<AutopilotPose>({time_from(fields[3], "pose_time"),
                                  reading<3>(fields[4], "position"), attitude_from(fields[5]),
                                  reading<3>(fields[6], "velocity"),
                                  reading<3>(fields[7], "body_rates")});
  if (fields[8].is_none()) return observation;
  if (!py::isinstance<py::list>(fields[8]) && !py::isinstance<py::tuple>(fields[8])) {
    throw py::value_error("measurements must be a list");
  }
  for (const py::handle& item : fields[8]) add_measurement(item, observation);
  return observation;
}

Doubles array_of(const Vec3& vector) {
  Doubles array(3);
  std::copy_n(vector.data(), 3, array.mutable_data());
  return array;
}

py::tuple fields_of(const Command& command) {
  return py::make_tuple(array_of(command.arm.torque), array_of(command.base.position),
                        array_of(command.base.velocity), command.base.yaw, command.tool,
                        static_cast<int>(command.phase), command.faults,
                        py::make_tuple(command.beam.width, command.beam.depth), command.stowed,
                        command.arm.angles);
}

Deadline deadline_in(double seconds) {
  constexpr double kLongest = 1e6;  // s, so that an infinite budget cannot overflow the clock
  const std::chrono::duration<double> budget(std::min(seconds, kLongest));
  return std::chrono::steady_clock::now() + std::chrono::duration_cast<Deadline::duration>(budget);
}

Route route_from(const py::handle& source) {
  const auto tip = field<Eigen::MatrixX3d>(source, "tip");
  const auto base = field<Eigen::MatrixX3d>(source, "base");
  const auto yaw = field<Eigen::VectorXd>(source, "yaw");
  const auto normal = field<Eigen::MatrixX3d>(source.attr("wall"), "normal");
  const auto offset = field<Eigen::VectorXd>(source.attr("wall"), "offset");
  const auto on_curve = field<Eigen::Matrix<bool, Eigen::Dynamic, 1>>(source, "on_curve");
  for (const long size : {base.rows(), yaw.size(), normal.rows(), offset.size(), on_curve.size()}) {
    if (size != tip.rows() || size == 0) {
      throw py::value_error("the route's arrays are empty or differ in their number of rows");
    }
  }
  std::vector<Route::Row> rows(tip.rows());
  for (long row = 0; row < tip.rows(); ++row) {
    rows[row] = {
        tip.row(row), base.row(row), yaw[row], {normal.row(row), offset[row]}, on_curve[row]};
  }
  const py::object wind = source.attr("wind");
  std::optional<StatedWind> stated;
  if (!wind.attr("speed").is_none()) {
    stated = {field(wind, "mean_force"), field(wind, "gust_force")};
  }
  return {std::move(rows), field(source, "period"), stated};
}

py::tuple pose_of(const State& state) {
  const Quaternion& q = state.attitude;
  return py::make_tuple(array_of(state.position), Eigen::Vector4d(q.w(), q.x(), q.y(), q.z()),
                        array_of(state.velocity), array_of(state.body_rates));
}

// What the nominal law acts on, for a controller that would stand in its place.
py::dict prediction_of(const Tracker& tracker) {
  const State& state = tracker.root().state;
  const py::tuple pose = pose_of(state);
  using namespace py::literals;
  return py::dict("position"_a = pose[0], "attitude"_a = pose[1], "velocity"_a = pose[2],
                  "body_rates"_a = pose[3], "joints"_a = array_of(state.joints),
                  "joint_rates"_a = array_of(state.joint_rates), "wrench"_a = base_wrench(state),
                  "servo_torque"_a = array_of(state.servo_torque),
                  "holding_torque"_a = array_of(tracker.root().dynamics.holding_torque),
                  "joint_disturbance"_a = array_of(state.joint_disturbance),
                  "friction_scale"_a = array_of(state.friction_scale),
                  "servo_gain"_a = array_of(state.servo_gain), "payload"_a = state.payload);
}

// What the filter has learned about the vehicle and its sensors.
py::dict estimate_of(const Tracker& tracker) {
  const Estimator::Estimate& estimate = tracker.estimator().present();
  const State& state = estimate.filter.state();
  const double* pose = estimate.own<AutopilotPose>();
  using namespace py::literals;
  return py::dict(
      "payload"_a = state.payload, "friction_scale"_a = array_of(state.friction_scale),
      "servo_gain"_a = array_of(state.servo_gain), "inertia_scale"_a = state.inertia_scale,
      "stamp_error"_a = pose[AutopilotPose::kStampError],
      "body_rate_delay"_a = pose[AutopilotPose::kBodyRateDelay],
      "joint_rate_delay"_a = estimate.own<JointEncoders>()[JointEncoders::kRateDelay],
      "velocity_bias"_a = array_of(Vec3(pose + AutopilotPose::kVelocityBias)),
      "position_error"_a = array_of(Vec3(pose + AutopilotPose::kPositionError)),
      "attitude_error"_a = array_of(Vec3(pose + AutopilotPose::kAttitudeError)),
      "tip_offset"_a = array_of(state.tip_offset), "zero_errors"_a = array_of(state.zero_errors),
      "stiffness_scale"_a = array_of(Vec3(state.compliance_scale.cwiseInverse())),
      "base_marker_delay"_a = BaseMarker::stamp_error(estimate.own<BaseMarker>()),
      "tip_marker_delay"_a = TipMarker::stamp_error(estimate.own<TipMarker>()),
      "imu_delay"_a = Imu::stamp_error(estimate.own<Imu>()),
      "accelerometer_bias"_a = array_of(Vec3(estimate.own<Imu>() + Imu::kForceBias)),
      "noise_correlation"_a = estimate.statistics<AutopilotPose>().noise_correlation);
}

py::array_t<float> array_of(const Window& window) {
  return py::array_t<float>({kWindow, kFeatures}, window[0].data());
}

}  // namespace

void bind_tracker(py::module_& module) {
  module.attr("PHASES") =
      py::tuple(py::cast(std::vector(std::begin(kPhaseNames), std::end(kPhaseNames))));
  module.attr("FAULTS") =
      py::tuple(py::cast(std::vector(std::begin(kFaultNames), std::end(kFaultNames))));

  module.def(
      "pose_is_frozen",
      [](const py::handle& last, const py::handle& pose, bool may_rest) {
        return AutopilotPose::is_frozen(pose_from(last), pose_from(pose), may_rest);
      },
      py::arg("last"), py::arg("pose"), py::arg("may_rest"));

  py::class_<ModelPlant>(module, "ModelPlant")
      .def(py::init([](const py::handle& robot, const py::handle& tuning, const Vec3& position,
                       const Vec3& joints) {
        return std::make_unique<ModelPlant>(robot_from(robot), tuning_from(tuning), position,
                                            joints);
      }))
      .def(
          "advance",
          [](ModelPlant& vehicle, const py::handle& arm, const Vec3& position, const Vec3& velocity,
             double yaw) { vehicle.advance(arm_command_from(arm), {position, velocity, yaw}); })
      .def_property_readonly("pose", [](const ModelPlant& v) { return pose_of(v.state()); })
      .def_property_readonly("joints", [](const ModelPlant& v) {
        return py::make_tuple(array_of(v.encoders().angles), array_of(v.encoders().rates));
      });

  py::class_<Tracker>(module, "Tracker")
      .def(py::init([](const py::handle& robot, const py::handle& tuning, const py::handle& route,
                       std::shared_ptr<Planner> planner) {
        return std::make_unique<Tracker>(robot_from(robot), tuning_from(tuning), route_from(route),
                                         std::move(planner));
      }))
      .def("step",
           [](Tracker& tracker, const py::tuple& fields, int width, int depth, double budget) {
             const Deadline deadline = deadline_in(budget);
             const Observation observation = observation_from(fields);
             const Beam beam = checked_beam(width, depth);
             Command command;
             {
               py::gil_scoped_release release;
               command = tracker.step(observation, beam, deadline);
             }
             return fields_of(command);
           })
      .def("stop", &Tracker::stop)
      .def("overrule",
           [](Tracker& tracker, const py::handle& arm) { tracker.overrule(arm_command_from(arm)); })
      .def("sense",
           [](Tracker& tracker, const py::tuple& fields) {
             tracker.sense(observation_from(fields));
             return tracker.engaged();
           })
      .def("plan",
           [](Tracker& tracker, int width, int depth) {
             return tuple_of(tracker.plan(checked_beam(width, depth), Deadline::max()));
           })
      .def("act",
           [](Tracker& tracker, const Doubles& residual) {
             return fields_of(tracker.act(reading<3>(residual, "residual")));
           })
      .def("path_error",
           [](const Tracker& tracker, const Doubles& point) {
             return array_of(tracker.sequence().path_error(reading<3>(point, "point"), 0));
           })
      .def("simulate_action",
           [](const Tracker& tracker, int action) {
             Node child;
             const double reward = tracker.simulate_action(action, child);
             return py::make_tuple(array_of(child.window), reward);
           })
      .def_property_readonly("route_time",
                             [](const Tracker& t) { return t.sequence().route_time(0); })
      .def_property_readonly("force",
                             [](const Tracker& t) { return array_of(t.estimator().state().force); })
      .def_property_readonly(
          "tip",
          [](const Tracker& t) { return array_of(tip_of(t.robot(), t.estimator().state())); })
      .def_property_readonly("time_spent",
                             [](const Tracker& t) {
                               return array_of(Vec3(t.time_spent().estimator, t.time_spent().model,
                                                    t.time_spent().critic));
                             })
      .def("target",
           [](const Tracker& tracker, double ahead) {
             const Motion motion = tracker.sequence().tip(ahead);
             return py::make_tuple(array_of(motion.position), array_of(motion.velocity));
           })
      .def_property_readonly("nominal",
                             [](const Tracker& t) { return array_of(t.root().law.torque); })
      .def_property_readonly("predicted", &prediction_of)
      .def_property_readonly("payload", &Tracker::payload)
      .def_property_readonly("rang", &Tracker::rang)
      .def_property_readonly("engaged", &Tracker::engaged)
      .def_property_readonly("window", [](const Tracker& t) { return array_of(t.root().window); })
      .def_property_readonly("response",
                             [](const Tracker& t) -> Mat3 { return t.root().law.response; })
      .def_property_readonly("tangent",
                             [](const Tracker& t) { return array_of(t.reference().tangent); })
      .def_property_readonly("estimate", &estimate_of);
}

}  // namespace aeroctl
