# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The simulator's inner loop: autopilot, rotors, servos, wind and sensors around MuJoCo's step."""

from libc.math cimport M_PI, NAN, cos, exp, fabs, floor, fmax, fmin, isnan, rint, sin, sqrt

import mujoco
import numpy as np

include "geometry.pxi"
include "noise.pxi"
include "autopilot.pxi"
include "rotors.pxi"
include "wind.pxi"
include "sensors.pxi"
include "servos.pxi"
include "position_servos.pxi"


cdef class InnerLoop:
    """Advances a MuJoCo model of the robot by control periods or by physics steps."""

    cdef object model, data, step
    cdef double[::1] qpos, qvel, applied, tip
    cdef Autopilot autopilot
    cdef Rotors rotors
    cdef Wind wind
    cdef Sensors sensors
    cdef Servos servos
    cdef Gearboxes gearboxes  # None if their friction does not depend on the load
    cdef double dt
    cdef int substeps, first_motor
    cdef long steps
    cdef bint autopilot_on

    def __init__(self, model, data, robot, disturbances, torque, thrust, random):
        """`robot` is the robot as it really is, with the disturbances' scales applied.

        The servos start at `torque` N m, and the rotors at a total of `thrust` N. With no
        thrust, position servos start with their torque off.
        """
        self.model, self.data, self.step = model, data, mujoco.mj_step
        self.qpos, self.qvel, self.applied = data.qpos, data.qvel, data.qfrc_applied
        self.tip = data.site_xpos[0]
        self.dt = model.opt.timestep
        self.substeps = round(robot.period / self.dt)
        mass = float(model.body_mass.sum())
        wind_random, sensor_random = random.spawn(2)
        self.autopilot = Autopilot(robot, mass)
        self.rotors = Rotors(robot.rotors, thrust, self.dt)
        self.wind = Wind(robot, disturbances, self.dt, wind_random)
        self.sensors = Sensors(robot, disturbances, self.dt, sensor_random)
        self.sensors.record(&self.qpos[0], &self.qvel[0])
        self.record_tip()
        self.first_motor = model.nv - 3
        if robot.position_loop:
            self.servos = PositionServos(
                robot, disturbances, torque, self.dt, self.sensors, thrust > 0)
        else:
            self.servos = CurrentServos(robot, disturbances, torque, self.dt)
        self.gearboxes = Gearboxes(model, data, robot.arm) if any(robot.arm.load_friction) else None

    @property
    def time(self):
        """The simulated time, in s."""
        return self.steps * self.dt

    def advance(self, torque, const double[:] position, const double[:] velocity, double yaw,
                goal_angles=None):
        """Runs one control period towards a setpoint, as `set_setpoint` takes it.

        The servos are sent `torque` in N m, or `goal_angles` in rad if they take those, at the
        start of the next period.
        """
        self.servos.queue(torque, goal_angles)
        self.set_setpoint(position, velocity, yaw)
        self.run(self.substeps)

    def set_torque(self, torque):
        """Sets the servos' goal torque in N m, with no period's delay."""
        self.servos.send(torque, None)

    def set_goal_angles(self, angles):
        """Sets position servos' goals in rad, as their encoders read, with no period's delay.

        NaN turns that servo's torque off.
        """
        self.servos.send(None, angles)

    cpdef set_setpoint(self, const double[:] position, const double[:] velocity, double yaw):
        """Runs the autopilot's position and velocity loops. Call it once a control period.

        The setpoint is in the world frame, in m, m/s and rad.
        """
        self.autopilot_on = True
        self.autopilot.control_position(&self.qpos[0], &self.qvel[0], position, velocity, yaw)

    def set_descent(self, double speed, double yaw):
        """As `set_setpoint`, but it stays level and holds only a rate of descent, in m/s."""
        self.autopilot_on = True
        self.autopilot.control_descent(self.qvel[2], speed, yaw)

    def set_lean_error(self, double x, double y):
        """Makes the autopilot misjudge its tilt by this acceleration in the world frame, in m/s^2."""
        self.autopilot.lean_error = [x, y]

    def set_thrusts(self, const double[:] thrusts):
        """Commands each rotor's thrust in N, bypassing the autopilot until the next `set_setpoint`."""
        self.autopilot_on = False
        self.autopilot.reset_integrals()
        self.rotors.setpoints[:] = thrusts

    def set_gains(self, gains):
        """Replaces the autopilot's gains."""
        self.autopilot.tune(gains)

    cpdef run(self, int steps):
        """Runs this many physics steps under the current commands."""
        cdef double[3] moment, force, gust_moment
        cdef double[9] rotation
        cdef double* qpos = &self.qpos[0]
        cdef double* qvel = &self.qvel[0]
        cdef int i, _step
        for _step in range(steps):
            rotation_of(qpos + 3, rotation)
            if self.autopilot_on:
                self.autopilot.control_attitude(rotation, qvel + 3, self.dt, moment)
                self.rotors.allocate(self.autopilot.thrust, moment)
            self.rotors.step()
            self.wind.step(self.steps * self.dt, qvel, force, gust_moment)
            # A free joint takes its force in the world frame and its moment in the body frame.
            for i in range(3):
                self.applied[i] = force[i] + rotation[3 * i + 2] * self.rotors.wrench[0]
                self.applied[3 + i] = self.rotors.wrench[1 + i] + column_dot(rotation, i, gust_moment)
            self.servos.step(qvel + self.first_motor, &self.applied[self.first_motor])
            self.step(self.model, self.data)
            if self.gearboxes is not None:
                self.gearboxes.update()
            self.steps += 1
            self.record_tip()  # MuJoCo has placed it for the start of the step
            self.sensors.record(qpos, qvel)

    def set_external_force(self, force):
        """Adds a steady force on the base until the next call, in N in the world frame."""
        self.wind.extra_force = force

    def set_wind(self, double speed, double gust):
        """Changes the wind's mean speed and its gusts' standard deviation, both in m/s."""
        self.wind.change(self.steps * self.dt, speed, gust)

    def read(self, bint fresh=False):
        """Returns the joints, joint rates, pose time, position, attitude, velocity and body rates.

        The pose is sampled again if a new one is due or if `fresh` is set.
        """
        return self.sensors.read(self.steps * self.dt, fresh)

    cpdef record_tip(self):
        """Notes the tip for the newest recorded moment. MuJoCo's kinematics must be of that moment."""
        self.sensors.record_tip(&self.tip[0])

    def true_tip(self, double age):
        """Returns the tip `age` s ago, in m in the world frame."""
        return np.asarray(self.sensors.past_values(TIP, 3, age))

    def true_pose(self, double age, double[::1] turn):
        """Returns the base's position and attitude `age` s ago, turned by a small rotation vector."""
        cdef double[::1] pose = self.sensors.past_values(POSITION, JOINTS, age)
        rotate_slightly(&pose[ATTITUDE], &turn[0])
        values = np.asarray(pose)
        return values[:ATTITUDE], values[ATTITUDE:]

    def true_inertial(self, double age, double span):
        """Returns the specific force and the body rates `age` s ago, as six body-frame numbers.

        The force is the mean over the `span` s before then.
        """
        cdef double[::1] attitude = self.sensors.past_values(ATTITUDE, 4, age + span / 2)
        cdef double[::1] values = self.sensors.past_values(VELOCITY, 6, age)
        cdef double[3] force
        cdef double[9] rotation
        cdef int i
        for i in range(3):
            force[i] = (values[i] - self.sensors.past_value(VELOCITY + i, age + span)) / span
        force[2] += GRAVITY
        rotation_of(&attitude[0], rotation)
        for i in range(3):
            values[i] = column_dot(rotation, i, force)
        return np.asarray(values)

    def thrusts(self):
        """Returns each rotor's thrust, in N."""
        return np.array(self.rotors.thrusts)
