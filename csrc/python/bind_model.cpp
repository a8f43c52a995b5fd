#include "control/folder.hpp"
#include "model/workspace.hpp"
#include "python/convert.hpp"

namespace aeroctl {

void bind_model(py::module_& module) {
  using Points = Eigen::Matrix<double, Eigen::Dynamic, 3, Eigen::RowMajor>;
  py::class_<Robot>(module, "Workspace")
      .def(py::init(&robot_from))
      .def("joints_for", &joints_for)
      .def("rotor_gap", &rotor_gap)
      .def("rotor_extent", &rotor_extent)
      .def("first_unsafe",
           [](const Robot& robot, const Points& tips,
              double margin) -> std::pair<long, std::string> {
             for (long row = 0; row < tips.rows(); ++row) {
               if (const char* reason = why_unsafe(robot, tips.row(row), margin))
                 return {row, reason};
             }
             return {-1, ""};
           });

  py::class_<Folder>(module, "Folder")
      .def(py::init([](const py::handle& robot, const Vec3& joints, const Vec3& torque,
                       double payload, double duration) {
        return std::make_unique<Folder>(robot_from(robot), joints, torque, payload, duration);
      }))
      .def("step", [](Folder& folder, const Vec3& angles, const Vec3& rates, double dt) -> Vec3 {
        return folder.step({angles, rates}, dt);
      });

  py::class_<Glide>(module, "Glide")
      .def(py::init([](const Vec3& from, const Vec3& to, double duration) {
        return Glide({from}, to, duration);
      }))
      .def_static("time_for", &Glide::time_for)
      .def("at", [](const Glide& glide, double time) {
        const Motion motion = glide.at(time);
        return std::pair(motion.position, motion.velocity);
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
