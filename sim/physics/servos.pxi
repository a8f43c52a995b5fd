cdef class Servos:
    """The arm's three motors. A subclass says what they are sent, and what drives them."""

    cdef double[3] lagged, gain, max_torque
    cdef double[3] sent, queued  # the command in force, and the one for the next period
    cdef double blend, free_speed

    def __init__(self, robot, disturbances, torque, dt):
        self.lagged = np.asarray(torque) / disturbances.servo_gain
        self.gain, self.max_torque = disturbances.servo_gain, robot.arm.max_torque
        self.free_speed = robot.arm.free_speed
        self.blend = 1 - exp(-dt / robot.arm.torque_lag)

    cdef const double[:] obeyed(self, torque, angles):
        """Returns the part of an arm's command that these servos obey."""
        raise NotImplementedError

    cdef void step(self, const double* rates, double* torque) noexcept:
        """Gives the motors' torques over one physics step in N m, from their rates in rad/s."""

    cdef send(self, torque, angles):
        cdef const double[:] command = self.obeyed(torque, angles)
        cdef int i
        for i in range(3):
            self.sent[i] = command[i]

    cdef queue(self, torque, angles):
        """Sends the command that was queued last, and queues this one."""
        cdef const double[:] command = self.obeyed(torque, angles)
        cdef int i
        for i in range(3):
            self.sent[i], self.queued[i] = self.queued[i], command[i]


cdef class CurrentServos(Servos):
    """They are sent a torque, which they reach through a first-order lag."""

    def __init__(self, robot, disturbances, torque, dt):
        super().__init__(robot, disturbances, torque, dt)
        self.queued = self.lagged

    cdef const double[:] obeyed(self, torque, angles):
        if torque is None:
            raise ValueError("a robot with no [position_loop] takes torques, not goal angles")
        return torque

    cdef void step(self, const double* rates, double* torque) noexcept:
        cdef double speed_ratio, limited
        cdef int i
        for i in range(3):
            self.lagged[i] += self.blend * (clamp(self.sent[i], self.max_torque[i]) - self.lagged[i])
            # The faster a motor turns, the less torque it has left to speed up with.
            speed_ratio = rates[i] / self.free_speed
            limited = fmin(self.lagged[i], self.max_torque[i] * fmax(1 - speed_ratio, 0))
            limited = fmax(limited, -self.max_torque[i] * fmax(1 + speed_ratio, 0))
            torque[i] = self.gain[i] * limited


cdef class Gearboxes:
    """Adds the friction that grows with the torque through the gears, as in BAM's model M3."""

    cdef object data
    cdef double[::1] friction, inertia, damping, rates, accelerations, torques
    cdef double[3] coulomb, share

    def __init__(self, model, data, arm):
        self.data, motors = data, slice(model.nv - 3, model.nv)
        self.friction, self.inertia = model.dof_frictionloss[motors], model.dof_armature[motors]
        self.damping, self.rates = model.dof_damping[motors], data.qvel[motors]
        self.accelerations, self.torques = data.qacc[motors], data.qfrc_applied[motors]
        self.coulomb, self.share = arm.coulomb_friction, arm.load_friction

    cdef update(self):
        """Sets the next physics step's friction from the torques in the one just taken."""
        cdef double[::1] acting = self.data.efc_force  # the motors' friction comes first
        cdef double load
        cdef int i
        for i in range(3):
            load = (self.inertia[i] * self.accelerations[i] + self.damping[i] * self.rates[i]
                    - self.torques[i] - acting[i])
            self.friction[i] = self.coulomb[i] + self.share[i] * fabs(self.torques[i] - load)
