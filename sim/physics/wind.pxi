cdef double RAMP_TIME = 2.0  # s in which the mean wind rises from zero, or changes
cdef double GUST_TIME = 2.0  # s, the correlation time of the gusts' velocity
cdef double MOMENT_TIME = 0.2  # s, the correlation time of the gusts' moment on the base

# Standard deviations for each m/s of `Disturbances.gust`: along the wind, across it, and up.
GUST_SCALES = (1, 1, 0.5)  # m/s
MOMENT_SCALES = (0.04, 0.04, 0.015)  # N m


cdef class Wind:
    """A steady wind with gusts. `step` takes and gives vectors in the world frame."""

    cdef double[3] gust, gust_sigma, moment, moment_sigma, extra_force
    cdef double speed, old_speed, changed_at, cos_heading, sin_heading, gust_decay, moment_decay
    cdef double linear_drag, quadratic_drag
    cdef Noise noise

    def __init__(self, robot, disturbances, dt, random):
        self.linear_drag, self.quadratic_drag = robot.base.drag
        self.change(0, disturbances.wind, disturbances.gust)
        self.gust_decay, self.moment_decay = exp(-dt / GUST_TIME), exp(-dt / MOMENT_TIME)
        self.noise = Noise(random)
        # Gusts are drawn in the wind's frame, so turning a flight and its wind changes nothing.
        self.cos_heading = cos(disturbances.wind_heading)
        self.sin_heading = sin(disturbances.wind_heading)

    cdef double mean_speed(self, double time) noexcept:
        cdef double share = fmin(1, (time - self.changed_at) / RAMP_TIME)
        return self.old_speed + share * (self.speed - self.old_speed)

    cdef void change(self, double time, double speed, double gust):
        self.old_speed = self.mean_speed(time)
        self.speed, self.changed_at = speed, time
        self.gust_sigma = gust * np.array(GUST_SCALES)
        self.moment_sigma = gust * np.array(MOMENT_SCALES)

    cdef void to_world(self, const double* v, double* out) noexcept:
        out[0] = self.cos_heading * v[0] - self.sin_heading * v[1]
        out[1] = self.sin_heading * v[0] + self.cos_heading * v[1]
        out[2] = v[2]

    cdef void step(self, double time, const double* velocity, double* force, double* moment):
        """Advances one physics step and sets the air's force (N) and moment (N m) on the base."""
        cdef double[3] air, relative
        cdef double drag
        cdef int i
        for i in range(3):
            self.gust[i] = self.noise.gauss_markov(
                self.gust[i], self.gust_decay, self.gust_sigma[i])
            self.moment[i] = self.noise.gauss_markov(
                self.moment[i], self.moment_decay, self.moment_sigma[i])
            air[i] = self.gust[i]
        air[0] += self.mean_speed(time)
        self.to_world(air, relative)
        self.to_world(self.moment, moment)
        for i in range(3):
            relative[i] -= velocity[i]
        drag = self.linear_drag + self.quadratic_drag * norm(relative)
        for i in range(3):
            force[i] = drag * relative[i] + self.extra_force[i]
