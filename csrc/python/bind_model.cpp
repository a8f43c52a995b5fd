#include <Eigen/LU>

#include "control/joint_drive.hpp"
#include "guidance/route.hpp"
#include "guidance/tau_trajectory.hpp"
#include "model/workspace.hpp"
#include "python/records.hpp"

namespace aeroctl {

void bind_model(py::module_& module) {
  using Points = Eigen::Matrix<double, Eigen::Dynamic, 3, Eigen::RowMajor>;
  module.def(
      "heading_of",
      [](const Eigen::Vector4d& q) {
        return heading_of(Quaternion(q[0], q[1], q[2], q[3]).normalized());
      },
      py::arg("attitude"),
      "The yaw of a (w, x, y, z) quaternion, in rad about the world's z axis.");

  module.attr("RETREAT_DISTANCE") = kRetreatDistance;
  module.def("backed_off", [](Points bases, const Eigen::VectorXd& yaws) {
    if (yaws.size() != bases.rows()) throw py::value_error("give one yaw for each position");
    for (long row = 0; row < bases.rows(); ++row) {
      bases.row(row) = backed_off(bases.row(row), yaws[row]);
    }
    return bases;
  });

  py::class_<Robot>(module, "Workspace")
      .def(py::init(&robot_from))
      .def("joints_for", &joints_for)
      .def("joints_at_yaw", &joints_at_yaw)
      .def("tip", [](const Robot& robot,
                     const Vec3& joints) { return tip_of(robot, ArmAxes(robot, joints)); })
      .def("tips",
           [](const Robot& robot, Points rows) {
             for (long row = 0; row < rows.rows(); ++row) {
               rows.row(row) = tip_of(robot, ArmAxes(robot, rows.row(row)));
             }
             return rows;
           })
      .def_property_readonly("reach", &Robot::reach)
      .def("rotor_gap", &rotor_gap)
      .def("rotor_extent", &rotor_extent)
      .def("rotor_extents",
           [](const Robot& robot, const Points& directions) {
             Eigen::VectorXd extents(directions.rows());
             for (long row = 0; row < directions.rows(); ++row) {
               extents[row] = rotor_extent(robot, directions.row(row));
             }
             return extents;
           })
      .def("first_unsafe",
           [](const Robot& robot, const Points& tips,
              double margin) -> std::pair<long, std::string> {
             for (long row = 0; row < tips.rows(); ++row) {
               if (const char* reason = why_unsafe(robot, tips.row(row), margin))
                 return {row, reason};
             }
             return {-1, ""};
           });

  py::class_<JointDrive>(module, "JointDrive")
      .def(py::init([](const py::handle& robot, const Vec3& torque, double payload) {
        return std::make_unique<JointDrive>(robot_from(robot), torque, payload);
      }))
      .def("step", [](JointDrive& drive, const Vec3& angles, const Vec3& rates,
                      const std::array<Vec3, 3>& target, const Vec3& extra_torque, double dt,
                      bool stowing) {
        const ArmCommand command = drive.step({angles, rates}, {target[0], target[1], target[2]},
                                              extra_torque, dt, stowing);
        return std::pair(command.torque, command.angles);
      });

  py::class_<TauTrajectory>(module, "TauTrajectory")
      .def(py::init([](const Vec3& from, const Vec3& to, double duration) {
        return TauTrajectory({from}, to, duration);
      }))
      .def_static("time_for", &TauTrajectory::time_for)
      .def("at", [](const TauTrajectory& trajectory, double time) {
        const Motion motion = trajectory.at(time);
        return std::tuple(motion.position, motion.velocity, motion.acceleration);
      });

  // Inverse dynamics. A row of `motions` has the joint angles, the body rates, the joint rates and
  // the nine accelerations.
  module.def("joint_torques",
             [](const py::handle& source,
                const Eigen::Matrix<double, Eigen::Dynamic, 18, Eigen::RowMajor>& motions,
                double payload) {
               const Robot robot = robot_from(source);
               Points torques(motions.rows(), 3);
               for (long index = 0; index < motions.rows(); ++index) {
                 const Matrix<18, 1> row = motions.row(index);
                 const Dynamics dynamics(robot, row.head<3>(), row.segment<3>(3), row.segment<3>(6),
                                         payload, 1);
                 const Vec9 force =
                     dynamics.inverse_mass.partialPivLu().solve(row.tail<9>()) + dynamics.bias;
                 torques.row(index) = force.tail<3>();
               }
               return torques;
             });

  py::class_<Dynamics>(module, "Dynamics")
      .def(py::init([](const py::handle& robot, const Vec3& joints, const Vec3& body_rates,
                       const Vec3& joint_rates, double payload) {
        return Dynamics(robot_from(robot), joints, body_rates, joint_rates, payload, 1);
      }))
      .def_readonly("inverse_mass", &Dynamics::inverse_mass)
      .def_readonly("bias", &Dynamics::bias)
      .def_readonly("holding_torque", &Dynamics::holding_torque)
      .def_readonly("tip", &Dynamics::tip)
      .def_readonly("tip_jacobian", &Dynamics::tip_jacobian)
      .def_readonly("tip_bias", &Dynamics::tip_bias);
}

}  // namespace aeroctl

PYBIND11_MODULE(_core, module) {
  aeroctl::bind_model(module);
  aeroctl::bind_planner(module);
  aeroctl::bind_sandbox(module);
  aeroctl::bind_search(module);
  aeroctl::bind_tracker(module);
}
